package github

import (
	"net/http"
	"reflect"

	"github.com/google/go-github/v93/github"

	"precedent/internal/fault"
)

const (
	pageSize = 100
	// maxItems bounds a list that is read whole.
	maxItems = 30_000
)

// smallerPage gives the next size to try. Each divides the one before, so that
// a smaller page can start exactly where the larger would have.
var smallerPage = map[int]int{pageSize: 50, 50: 25, 25: 5}

// timedOut reports whether GitHub may have given up because it was asked for too much.
func timedOut(err error) bool {
	return statusOf(err) == http.StatusBadGateway || statusOf(err) == http.StatusGatewayTimeout
}

// resized returns the page of that size which starts where at does.
func resized(at github.ListOptions, size int) github.ListOptions {
	return github.ListOptions{Page: (at.Page-1)*at.PerPage/size + 1, PerPage: size}
}

type pageReader[T any] func(github.ListOptions) ([]T, *github.Response, error)

// onePage reads a page. Where that times out, it makes at a smaller page and asks again.
func onePage[T any](at *github.ListOptions, fetch pageReader[T]) ([]T, *github.Response, error) {
	for {
		items, resp, err := fetch(*at)
		if !timedOut(err) || smallerPage[at.PerPage] == 0 {
			return items, resp, err
		}
		*at = resized(*at, smallerPage[at.PerPage])
	}
}

// everyPage reads a whole list. Only the page number is taken from a Link
// header, so that no answer can send us to another address.
func everyPage[T any](fetch pageReader[T]) ([]T, error) {
	var all, last []T
	at := github.ListOptions{Page: 1, PerPage: pageSize}
	for asked := 0; asked < maxItems; asked += at.PerPage {
		items, resp, err := onePage(&at, fetch)
		if err != nil {
			return nil, err
		}
		if len(items) > 0 && reflect.DeepEqual(items, last) {
			return all, nil // the server does not page at all
		}
		all, last = append(all, items...), items
		if at.Page = nextPage(resp, at, len(items)); at.Page == 0 {
			return all, nil
		}
	}
	return nil, fault.New(fault.InputTooLarge, "GitHub sent a list of more than %d items", maxItems)
}

// nextPage is 0 after the last page. A proxy may drop the Link header, so a
// full page without one is not taken for the last.
func nextPage(resp *github.Response, at github.ListOptions, items int) int {
	if resp.Header.Get("Link") == "" && items == at.PerPage {
		return at.Page + 1
	}
	return resp.NextPage
}
