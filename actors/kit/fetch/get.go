package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// access is how a server is asked. Its zero value suits a public one.
type access struct {
	token string
	// explain adds to the status of a refusal.
	explain func(*http.Response) string
}

// keepToken drops the token on the way to any other host. net/http would pass it on to a subdomain, such as a CDN.
func keepToken(next *http.Request, via []*http.Request) error {
	const mostRedirects = 10
	if len(via) >= mostRedirects {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		next.Header.Del("Authorization")
	}
	return nil
}

// get asks for a file from an offset.
func (a access) get(ctx context.Context, url string, from uint64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	// net/http would unpack an archive that a mirror labels as gzip, and so change its checksum.
	request.Header.Set("Accept-Encoding", "identity")
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	response, err := (&http.Client{CheckRedirect: keepToken}).Do(request)
	if err != nil {
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusPartialContent, http.StatusRequestedRangeNotSatisfiable:
		return response, nil
	}
	why := ""
	if a.explain != nil {
		why = a.explain(response)
	}
	return nil, errors.Join(fmt.Errorf("%s answers %s%s", url, response.Status, why), response.Body.Close())
}
