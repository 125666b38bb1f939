package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

// A query costs a point for every 100 lists that it could fill, and each thread
// has three. Most pull requests have few threads, so they are first asked about
// together, at 6 points for 20. One that has more goes on alone, at a point a page.
const (
	pullsTogether   = 20
	threadsTogether = 10
	threadsAlone    = 40
	fewestThreads   = 2
	maxThreadPages  = 300
)

const threadsQuery = `query($owner: String!, $name: String!, $first: Int!, $after: String) {
  repository(owner: $owner, name: $name) {%s }
}
fragment threads on PullRequest {
  author { login }
  authorAssociation
  reviewThreads(first: $first, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes {
      isResolved
      resolvedBy { login }
      opening: comments(first: 1) { nodes { reactions(first: 100) { nodes { content user { login } } } } }
      comments(first: 100) { nodes { fullDatabaseId } }
    }
  }
}`

type actor struct{ Login string }

type list[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   *string
	}
}

type pullNode struct {
	Author            actor
	AuthorAssociation string
	ReviewThreads     list[threadNode]
}

type threadNode struct {
	IsResolved bool
	ResolvedBy actor
	Opening    list[struct{ Reactions list[reactionNode] }]
	Comments   list[struct{ FullDatabaseID whole }]
}

type reactionNode struct {
	Content string
	User    actor
}

// threadsAnswer is the answer to one query, which may be partial.
type threadsAnswer struct {
	Repository map[string]*pullNode // by alias
	failures   []failure
	timedOut   bool
}

func alias(pr int) string { return fmt.Sprint("pr", pr) }

// lacks reports whether some of a pull request is missing, and whether asking for less might mend that.
func (a threadsAnswer) lacks(pr int) (failed, mendable bool) {
	for _, f := range a.failures {
		if f.touches("repository", alias(pr)) {
			failed, mendable = true, mendable || !f.final()
		}
	}
	return failed || a.timedOut, mendable || a.timedOut
}

// threadReader is one call of Threads.
type threadReader struct {
	*Client
	repo  string
	found forge.Threads
}

// Threads returns the state of each thread, by the id of its first comment. Only GraphQL knows it.
func (c *Client) Threads(ctx context.Context, repo string, prs ...int) (forge.Threads, error) {
	r := &threadReader{c, repo, forge.Threads{States: map[string]forge.ThreadState{}, Listed: map[string]bool{}}}
	for batch := range slices.Chunk(prs, pullsTogether) {
		size := threadsAlone
		if len(batch) > 1 {
			size = threadsTogether
		}
		answer, err := r.ask(ctx, batch, size, nil)
		if err != nil {
			return forge.Threads{}, err
		}
		for _, pr := range batch {
			whole, err := r.follow(ctx, pr, answer, len(batch) == 1)
			if err != nil {
				return forge.Threads{}, err
			}
			if !whole {
				r.found.Unread = append(r.found.Unread, pr)
			}
		}
	}
	return r.found, nil
}

func (r *threadReader) ask(ctx context.Context, prs []int, size int, after *string) (answer threadsAnswer, err error) {
	var fields strings.Builder
	for _, pr := range prs {
		fmt.Fprintf(&fields, " %s: pullRequest(number: %d) { ...threads }", alias(pr), pr)
	}
	owner, name := repo.Split(r.repo)
	variables := map[string]any{"owner": owner, "name": name, "first": size, "after": after}
	answer.failures, err = r.graphQL(ctx, r.repo, "the review threads", fmt.Sprintf(threadsQuery, &fields), variables, &answer)
	if answer.timedOut = timedOut(err); answer.timedOut {
		return answer, nil
	}
	return answer, err
}

// follow keeps a pull request's threads from the first answer, and asks for the
// rest. A page that fails is asked for again, alone and then smaller.
func (r *threadReader) follow(ctx context.Context, pr int, answer threadsAnswer, alone bool) (whole bool, err error) {
	var after *string
	size, whole := threadsAlone, true
	for range maxThreadPages {
		if err := r.keep(ctx, pr, answer); err != nil {
			return false, err
		}
		pull := answer.Repository[alias(pr)]
		switch failed, mendable := answer.lacks(pr); {
		case mendable && !alone:
		case mendable && size > fewestThreads:
			size /= 4
		case answer.timedOut:
			// The lightest of queries tells an outage, which passes, from a pull request that is too heavy.
			_, err := r.graphQL(ctx, r.repo, "the review threads", viewerQuery, nil, &struct{}{})
			return false, err
		case pull == nil:
			return false, nil
		case !pull.ReviewThreads.PageInfo.HasNextPage:
			return whole && !failed, nil
		default:
			whole, after = whole && !failed, pull.ReviewThreads.PageInfo.EndCursor
		}
		alone = true
		if answer, err = r.ask(ctx, []int{pr}, size, after); err != nil {
			return false, err
		}
	}
	return false, nil
}

// keep takes the threads that came whole. One that did not would seem to have no thumbs.
func (r *threadReader) keep(ctx context.Context, pr int, answer threadsAnswer) (err error) {
	pull := answer.Repository[alias(pr)]
	if pull == nil {
		return nil
	}
	trusted := func(who actor) (bool, error) {
		known := who.Login != "" && who == pull.Author && pull.AuthorAssociation != "" && trust(pull.AuthorAssociation) != forge.Stranger
		if known || r.options.TrustStrangers {
			return true, nil
		}
		return r.isInsider(ctx, r.repo, who.Login)
	}
	for i, node := range pull.ReviewThreads.Nodes {
		failed := slices.ContainsFunc(answer.failures, func(f failure) bool {
			return len(f.Path) > 0 && f.touches("repository", alias(pr), "reviewThreads", "nodes", float64(i))
		})
		if failed || len(node.Comments.Nodes) == 0 || len(node.Opening.Nodes) == 0 || node.Opening.Nodes[0].Reactions.Nodes == nil {
			continue
		}
		for _, comment := range node.Comments.Nodes {
			r.found.Listed[comment.FullDatabaseID.String()] = true
		}
		if r.found.States[node.Comments.Nodes[0].FullDatabaseID.String()], err = node.state(trusted); err != nil {
			return err
		}
	}
	return nil
}

func (n threadNode) state(trusted func(actor) (bool, error)) (state forge.ThreadState, err error) {
	// Whoever opens a pull request can resolve its threads, a stranger too.
	if n.IsResolved {
		if state.Resolved, err = trusted(n.ResolvedBy); err != nil {
			return state, err
		}
	}
	thumbs := map[string]*[]string{"THUMBS_UP": &state.Up, "THUMBS_DOWN": &state.Down}
	for _, reaction := range n.Opening.Nodes[0].Reactions.Nodes {
		logins := thumbs[reaction.Content]
		if logins == nil || reaction.User.Login == "" {
			continue
		}
		if ok, err := trusted(reaction.User); err != nil {
			return state, err
		} else if ok {
			*logins = append(*logins, scrub.Valid(reaction.User.Login))
		}
	}
	return state, nil
}
