package giteatest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Comment is an inline comment, or one in the conversation.
type Comment struct {
	ID         int64
	User       struct{ Login string }
	Path, Body string
	// Line is set on the new side, and OldLine on the old.
	Line    int    `json:"position"`
	OldLine int    `json:"original_position"`
	Review  Review `json:"-"`
}

// Review is a review, whose State is PENDING until it is submitted.
type Review struct {
	ID       int64
	User     struct{ Login string }
	State    string
	Commit   string `json:"commit_id"`
	Comments int    `json:"comments_count"`
}

// Review submits a review with those comments, and with any drafts of that person. It returns them with their ids.
func (r *Repo) Review(t testing.TB, login string, pr int, comments ...Comment) []Comment {
	t.Helper()
	var drafts []Object
	for _, c := range comments {
		drafts = append(drafts, Object{"path": c.Path, "body": c.Body, "new_position": c.Line, "old_position": c.OldLine})
	}
	var made Review
	r.Do(t, login, r.Route("POST", "/pulls/%d/reviews", pr), Object{"event": "COMMENT", "comments": drafts}, &made)
	return r.commentsOf(t, pr, made)
}

func (r *Repo) commentsOf(t testing.TB, pr int, review Review) (comments []Comment) {
	t.Helper()
	r.Do(t, Admin, r.Route("GET", "/pulls/%d/reviews/%d/comments", pr, review.ID), nil, &comments)
	for i := range comments {
		comments[i].Review = review
	}
	slices.SortFunc(comments, byID)
	return comments
}

func byID(a, b Comment) int { return cmp.Compare(a.ID, b.ID) }

// Reviews returns all of a pull request's reviews, pending ones too.
func (r *Repo) Reviews(t testing.TB, pr int) (all []Review) {
	t.Helper()
	for page := 1; len(all) == (page-1)*PageSize; page++ {
		var reviews []Review
		r.Do(t, Admin, r.Route("GET", "/pulls/%d/reviews?page=%d&limit=%d", pr, page, PageSize), nil, &reviews)
		all = append(all, reviews...)
	}
	return all
}

// Inline returns the inline comments that anyone can see, oldest first.
func (r *Repo) Inline(t testing.TB, pr int) (comments []Comment) {
	t.Helper()
	for _, review := range r.Reviews(t, pr) {
		if review.State != "PENDING" {
			comments = append(comments, r.commentsOf(t, pr, review)...)
		}
	}
	slices.SortFunc(comments, byID)
	return comments
}

// Conversation returns the comments on the pull request as a whole, oldest first.
func (r *Repo) Conversation(t testing.TB, pr int) (comments []Comment) {
	t.Helper()
	r.Do(t, Admin, r.Route("GET", "/issues/%d/comments", pr), nil, &comments)
	return comments
}

// Say writes in the conversation.
func (r *Repo) Say(t testing.TB, login string, pr int, body string) {
	t.Helper()
	r.Do(t, login, r.Route("POST", "/issues/%d/comments", pr), Object{"body": body}, nil)
}

// Reply uses the page's reply box under a comment, which the API has no route for.
func (r *Repo) Reply(t testing.TB, login string, pr int, to Comment, body string) Comment {
	t.Helper()
	to.Body = body
	r.write(t, login, pr, to, url.Values{"single_review": {"true"}, "reply": {fmt.Sprint(to.Review.ID)}})
	return r.newest(t, pr, to.Review)
}

// Draft adds a comment to someone's pending review, as the page does.
func (r *Repo) Draft(t testing.TB, login string, pr int, c Comment) Comment {
	t.Helper()
	r.write(t, login, pr, c, url.Values{})
	reviews := r.Reviews(t, pr)
	return r.newest(t, pr, reviews[slices.IndexFunc(reviews, func(r Review) bool { return r.State == "PENDING" && r.User.Login == login })])
}

func (r *Repo) write(t testing.TB, login string, pr int, c Comment, form url.Values) {
	t.Helper()
	side := "proposed"
	if c.OldLine > 0 {
		side = "previous"
	}
	maps.Copy(form, url.Values{
		"origin": {"timeline"}, "content": {c.Body}, "latest_commit_id": {r.pull(t, pr).Head.SHA},
		"path": {c.Path}, "side": {side}, "line": {fmt.Sprint(c.Line + c.OldLine)},
	})
	r.submitForm(t, login, fmt.Sprintf("/pulls/%d/files/reviews/comments", pr), form)
}

func (r *Repo) newest(t testing.TB, pr int, review Review) Comment {
	t.Helper()
	return slices.MaxFunc(r.commentsOf(t, pr, review), byID)
}

// Resolve presses the button under the thread that a comment begins.
func (r *Repo) Resolve(t testing.TB, login string, id int64) {
	t.Helper()
	r.submitForm(t, login, "/issues/resolve_conversation", url.Values{"origin": {"timeline"}, "action": {"Resolve"}, "comment_id": {fmt.Sprint(id)}})
}

// submitForm signs in as a browser does, and posts a form to a path below the repo's page.
func (r *Repo) submitForm(t testing.TB, login, path string, form url.Values) {
	t.Helper()
	jar, err := cookiejar.New(nil)
	check(t, err)
	site, err := url.Parse(r.URL)
	check(t, err)
	browser := &http.Client{Jar: jar}
	_, err = read(browser.PostForm(r.URL+"/user/login", url.Values{"user_name": {login}, "password": {Password}}))
	check(t, err)
	for _, cookie := range jar.Cookies(site) {
		if cookie.Name == "_csrf" {
			form.Set(cookie.Name, cookie.Value)
		}
	}
	_, err = read(browser.PostForm(r.URL+"/"+r.Path+path, form))
	check(t, err)
}

// Page returns the HTML of a path below the repo's page, as a visitor sees it.
func (r *Repo) Page(t testing.TB, path string, args ...any) string {
	t.Helper()
	page, err := read(http.Get(r.URL + "/" + r.Path + fmt.Sprintf(path, args...)))
	check(t, err)
	return string(page)
}

var commentAnchor = regexp.MustCompile(`<div class="comment" id="issuecomment-(\d+)"`)

// Threads returns, for each comment on the page of changed files, the first one in its box.
func (r *Repo) Threads(t testing.TB, pr int) map[int64]int64 {
	t.Helper()
	firsts := map[int64]int64{}
	for _, box := range strings.Split(r.Page(t, "/pulls/%d/files?show-outdated=true", pr), `class="conversation-holder"`)[1:] {
		var first int64
		for _, anchor := range commentAnchor.FindAllStringSubmatch(box, -1) {
			id, err := strconv.ParseInt(anchor[1], 10, 64)
			check(t, err)
			first = cmp.Or(first, id)
			firsts[id] = first
		}
	}
	return firsts
}
