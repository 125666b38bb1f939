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
