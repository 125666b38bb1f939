package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
	"precedent/internal/repo"
	"precedent/internal/scrub"
	"precedent/pipeline/internal/forge"
)

const threadsQuery = `query($owner: String!, $name: String!, $pr: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    isPrivate
    pullRequest(number: $pr) {
      author { login }
      authorAssociation
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved
          resolvedBy { login }
          comments(first: 1) {
            nodes { databaseId reactions(first: 100) { nodes { content user { login } } } }
          }
        }
      }
    }
  }
}`

type actor struct{ Login string }

type threadsPage struct {
	Repository struct {
		IsPrivate   bool
		PullRequest struct {
			Author            actor
			AuthorAssociation string
			ReviewThreads     struct {
				PageInfo struct {
					HasNextPage bool
					EndCursor   string
				}
				Nodes []threadNode
			}
		}
	}
}

type threadNode struct {
	IsResolved bool
	ResolvedBy actor
	Comments   struct {
		Nodes []struct {
			DatabaseID int64
			Reactions  struct {
				Nodes []struct {
					Content string
					User    actor
				}
			}
		}
	}
}

// Threads returns the state of a pull request's threads, by the id of each
// one's first comment. Only GraphQL knows it: without that, the map is nil.
func (c *Client) Threads(ctx context.Context, fullName string, pr int) (map[string]forge.ThreadState, error) {
	owner, name := repo.Split(fullName)
	variables := map[string]any{"owner": owner, "name": name, "pr": pr}
	states := map[string]forge.ThreadState{}
	for range maxPages {
		var page threadsPage
		ok, err := c.graphQL(ctx, fullName, fmt.Sprintf("the threads of pull request %d", pr), threadsQuery, variables, &page)
		if !ok {
			return nil, err
		}
		pull := page.Repository.PullRequest
		trusted := func(who actor) (bool, error) {
			switch {
			case c.options.TrustStrangers || page.Repository.IsPrivate:
				return true, nil
			case who.Login == "":
				return false, nil
			case who == pull.Author && pull.AuthorAssociation != "" && trust(pull.AuthorAssociation) != forge.Stranger:
				return true, nil
			}
			return c.hasRole(ctx, fullName, who.Login)
		}
		for _, node := range pull.ReviewThreads.Nodes {
			if len(node.Comments.Nodes) == 0 {
				continue
			}
			id := strconv.FormatInt(node.Comments.Nodes[0].DatabaseID, 10)
			if states[id], err = node.state(trusted); err != nil {
				return nil, err
			}
		}
		if !pull.ReviewThreads.PageInfo.HasNextPage {
			return states, nil
		}
		variables["after"] = pull.ReviewThreads.PageInfo.EndCursor
	}
	return nil, errEndlessList()
}

func (n threadNode) state(trusted func(actor) (bool, error)) (state forge.ThreadState, err error) {
	// Whoever opens a pull request can resolve its threads, a stranger too.
	if n.IsResolved {
		if state.Resolved, err = trusted(n.ResolvedBy); err != nil {
			return state, err
		}
	}
	thumbs := map[string]*[]string{"THUMBS_UP": &state.Up, "THUMBS_DOWN": &state.Down}
	for _, reaction := range n.Comments.Nodes[0].Reactions.Nodes {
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

// graphQL runs a query. It gives false and no error where the server has no
// GraphQL, or will not answer this query for these credentials.
func (c *Client) graphQL(ctx context.Context, repo, what, query string, variables map[string]any, data any) (ok bool, err error) {
	if c.options.Token == "" && c.options.AppID == 0 && c.server.root.Host == "api.github.com" {
		return false, nil // it would answer with a rate limit of zero, for ever
	}
	err = c.call(ctx, repo, what, func(api repoAPI) error {
		req, err := api.NewRequest(ctx, http.MethodPost, "graphql", map[string]any{"query": query, "variables": variables})
		if err != nil {
			return err
		}
		var answer struct {
			Data   json.RawMessage
			Errors []struct{ Type, Message string }
		}
		resp, err := api.Do(req, &answer)
		if err != nil {
			return err
		}
		// GraphQL reports its failures with status 200.
		for _, failure := range answer.Errors {
			switch {
			case strings.HasPrefix(failure.Type, "RATE_LIMIT"):
				limited := *resp.Response
				limited.StatusCode = http.StatusTooManyRequests
				return &github.RateLimitError{Rate: resp.Rate, Response: &limited}
			case strings.HasPrefix(failure.Message, "Something went wrong"):
				return fault.New(fault.ForgeUnavailable, "GitHub failed to answer the query for %s of %s", what, repo).Transient()
			}
		}
		if ok = len(answer.Errors) == 0 && len(answer.Data) > 0; !ok {
			return nil
		}
		return json.Unmarshal(answer.Data, data)
	})
	if unoffered(err) {
		return false, nil
	}
	return ok && err == nil, err
}
