package fakegithub

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	pullField = regexp.MustCompile(`(\w+): pullRequest\(number: (\d+)\)`)
	blobField = regexp.MustCompile(`(\w+): object\(expression: \$(\w+)\)`)
)

// query is one GraphQL request as it is answered.
type query struct {
	Query     string
	Variables map[string]any

	errors  []object
	threads int // resolved so far
}

func (q *query) text(variable string) string {
	text, _ := q.Variables[variable].(string)
	return text
}

// graphQL knows three queries: who is asking, the threads of some pull
// requests, and the text of some files.
func (s *Server) graphQL(w http.ResponseWriter, req *http.Request) {
	var q query
	if !decode(w, req, &q) {
		return
	}
	fail := func(failure object) { reply(w, http.StatusOK, object{"errors": []object{failure}}) }
	first, _ := q.Variables["first"].(float64)
	pulls := pullField.FindAllStringSubmatch(q.Query, -1)
	// The cost is a hundredth of the lists that the query could fill: one of
	// threads for each pull request, and those inside each thread.
	lists := len(pulls) * (1 + int(first)*(strings.Count(q.Query, "(first:")-1))
	repo := s.repos[strings.ToLower(q.text("owner")+"/"+q.text("name"))]
	switch {
	case !s.charge(w, GraphQL, max((lists+50)/100, 1)):
		fail(object{"type": "RATE_LIMITED", "message": "API rate limit exceeded"})
	case strings.Contains(q.Query, " databaseId"): // as it will be once the deprecated field is gone
		fail(object{"extensions": object{"code": "undefinedField"}, "message": "Field 'databaseId' doesn't exist"})
	case strings.Contains(q.Query, "viewer"):
		reply(w, http.StatusOK, object{"data": object{"viewer": object{"login": s.Login}}})
	case repo == nil:
		fail(object{"type": "NOT_FOUND", "path": []any{"repository"}, "message": "Could not resolve to a Repository."})
	default:
		fields := object{}
		for _, field := range pulls {
			number, _ := strconv.Atoi(field[2])
			fields[field[1]] = repo.showThreads(&q, field[1], number, int(first))
		}
		for _, field := range blobField.FindAllStringSubmatch(q.Query, -1) {
			fields[field[1]] = repo.showBlob(q.text(field[2]))
		}
		reply(w, http.StatusOK, object{"data": object{"repository": fields}, "errors": q.errors})
	}
}

func (r *Repo) showBlob(expression string) object {
	sha, path, _ := strings.Cut(expression, ":")
	switch text, ok := r.commits[sha][path]; {
	case !ok:
		return nil
	case strings.Contains(text, "\x00"):
		return object{"text": nil, "isBinary": true, "isTruncated": false}
	default:
		const maxText = 512_000
		return object{"text": text[:min(len(text), maxText)], "isBinary": false, "isTruncated": len(text) > maxText}
	}
}

func (r *Repo) showThreads(q *query, alias string, pr, first int) object {
	comments := r.commentsOn(pr)
	if r.pulls[pr] == nil && len(comments) == 0 {
		q.errors = append(q.errors, object{"type": "NOT_FOUND", "path": []any{"repository", alias}})
		return nil
	}
	roots := slices.DeleteFunc(slices.Clone(comments), func(c *Comment) bool { return c.InReplyTo != 0 })
	after, _ := strconv.Atoi(q.text("after"))
	end := min(after+first, len(roots))
	threads := []object{}
	for i, root := range roots[min(after, end):end] {
		opening := showOpening(root)
		if q.threads++; root.Heavy || r.server.HeavyAbove > 0 && q.threads > r.server.HeavyAbove {
			// The error empties the nearest field that may be null, and the rest is sent.
			opening = nil
			q.errors = append(q.errors, object{
				"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded.",
				"path": []any{"repository", alias, "reviewThreads", "nodes", i, "opening", "nodes", 0, "reactions"},
			})
		}
		var ids []object
		for _, c := range comments {
			if cmp.Or(c.InReplyTo, c.ID) == root.ID && len(ids) < 100 {
				ids = append(ids, object{"fullDatabaseId": strconv.FormatInt(c.ID, 10)})
			}
		}
		threads = append(threads, object{
			"isResolved": root.ResolvedBy != "", "resolvedBy": object{"login": root.ResolvedBy},
			"opening": object{"nodes": []object{opening}}, "comments": object{"nodes": ids},
		})
	}
	author := cmp.Or(r.pulls[pr], &Pull{Author: "maintainer"}).Author
	return object{
		"author": object{"login": author}, "authorAssociation": r.association(author),
		"reviewThreads": object{"nodes": threads, "pageInfo": object{"hasNextPage": end < len(roots), "endCursor": strconv.Itoa(end)}},
	}
}

func showOpening(c *Comment) object {
	reactions := []object{}
	for content, logins := range map[string][]string{"THUMBS_UP": c.Up, "THUMBS_DOWN": c.Down} {
		for _, login := range logins {
			reactions = append(reactions, object{"content": content, "user": object{"login": login}})
		}
	}
	return object{"reactions": object{"nodes": reactions}}
}
