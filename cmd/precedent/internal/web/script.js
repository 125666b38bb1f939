"use strict";

// While work is under way, swap in the live parts of a fresh copy of the page.
async function refresh(pause) {
  if (!document.hidden) {
    try {
      const answer = await fetch(location.href, { headers: { Accept: "text/html" } });
      if (answer.status === 401 || answer.status === 404) return location.reload();
      if (answer.ok) {
        const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
        for (const part of fresh.querySelectorAll("[data-live]")) {
          const shown = document.getElementById(part.id);
          if (shown && !shown.isEqualNode(part)) shown.replaceWith(part);
        }
        if (!("refresh" in fresh.body.dataset)) return;
      }
    } catch {
      // The server is restarting. Try again.
    }
  }
  setTimeout(refresh, pause, Math.min(pause + 250, 5000));
}
if ("refresh" in document.body.dataset) setTimeout(refresh, 500, 750);

for (const select of document.querySelectorAll("select")) {
  select.addEventListener("change", () => select.form.requestSubmit());
}

const diff = document.querySelector("textarea[name=diff]");
diff?.addEventListener("drop", async (event) => {
  const [file] = event.dataTransfer.files;
  if (file) {
    event.preventDefault();
    diff.value = await file.text();
  }
});
diff?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) diff.form.requestSubmit();
});

// By the second click of a double click, another button may stand under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// A form is sent once. It can be sent again after a while, as the user may have stopped the first request.
const submitted = new WeakSet();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || form.closest(".rule")) return;
  if (submitted.has(form)) return event.preventDefault();
  submitted.add(form);
  setTimeout(() => submitted.delete(form), 5000);
});

// A note belongs to its outcome. One that the user has not touched goes when the outcome changes.
const note = document.querySelector("textarea[name=note]");
note?.form.addEventListener("change", ({ target }) => {
  if (target.name === "outcome" && [note.defaultValue, ""].includes(note.value)) note.value = target.defaultChecked ? note.defaultValue : "";
});

// A rule is changed where it stands, so that a long list keeps its order and its place.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  const card = form.closest(".rule");
  if (!card || card.dataset.plain) return;
  event.preventDefault();
  if (card.ariaBusy) return;
  card.ariaBusy = "true";
  try {
    const answer = await fetch(form.action, {
      method: "POST",
      headers: { Accept: "text/html" },
      body: new URLSearchParams(new FormData(form, event.submitter)),
    });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(card.id);
    if (fresh && (answer.ok || fresh.querySelector("[role=alert]"))) {
      card.replaceWith(fresh);
      return fresh.querySelector(answer.ok ? "summary" : "input").focus({ preventScroll: true });
    }
  } catch {
    // The browser's own request will show what is wrong.
  }
  card.dataset.plain = "true";
  form.requestSubmit(event.submitter);
});
