package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"bcode/actors/kit/lazy"
	"bcode/messages"
	"bcode/store/catalog"
)

const huggingFace = "https://huggingface.co"

// Hub is Hugging Face, or with an Endpoint a mirror of it.
type Hub struct{ Endpoint, Token string }

// address takes each part whole: a revision such as refs/pr/1 is one.
func (h Hub) address(parts ...string) string {
	address := strings.TrimRight(cmp.Or(h.Endpoint, huggingFace), "/")
	for _, part := range parts {
		address += "/" + url.PathEscape(part)
	}
	return address
}

func (h Hub) access() access { return access{h.Token, explainHub} }

var resetIn = lazy.Regexp(`\bt=(\d+)`)

// explainHub reads the headers in which the Hub says why it refuses.
func explainHub(response *http.Response) (why string) {
	if said := response.Header.Get("X-Error-Message"); said != "" {
		why = ": " + messages.Brief(said, 300)
	}
	const setToken = "run `bcode model token set`"
	switch status := response.StatusCode; {
	case response.Header.Get("X-Error-Code") == "GatedRepo":
		return why + "; accept the model's terms on its page, and " + setToken
	// Without a good token, a repository that does not exist looks like a private one.
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return why + "; check the repository's name, and if it is private or gated, " + setToken
	case status == http.StatusTooManyRequests:
		when := "a few minutes"
		if match := resetIn.Groups(response.Header.Get("RateLimit")); match != nil {
			when = match[1] + " s"
		}
		return why + "; try again in " + when + ", or for a higher limit " + setToken
	}
	return why
}

// Download is that of a model's file to path.
func (h Hub) Download(model catalog.Model, path string, progress func(have, total uint64)) Download {
	parts := slices.Concat(strings.Split(model.Repo, "/"), []string{"resolve", model.Revision}, strings.Split(model.File, "/"))
	return Download{URL: h.address(parts...), SHA256: model.SHA256, Bytes: model.Bytes, Path: path, Progress: progress, access: h.access()}
}

// ParseSource reads hf:OWNER/REPO/FILE, or the address of a file's page or download.
func ParseSource(source string) (model catalog.Model, ok bool) {
	if path, short := strings.CutPrefix(source, "hf:"); short {
		if parts := strings.SplitN(strings.TrimLeft(path, "/"), "/", 3); len(parts) == 3 {
			return catalog.Model{Repo: parts[0] + "/" + parts[1], Revision: "main", File: parts[2]}, true
		}
	} else if address, err := url.Parse(source); err == nil && slices.Contains([]string{"huggingface.co", "hf.co"}, strings.ToLower(address.Host)) {
		if parts := strings.SplitN(address.EscapedPath(), "/", 6); len(parts) == 6 && (parts[3] == "blob" || parts[3] == "resolve") {
			revision, _ := url.PathUnescape(parts[4]) // both were just escaped
			file, _ := url.PathUnescape(parts[5])
			return catalog.Model{Repo: parts[1] + "/" + parts[2], Revision: revision, File: file}, true
		}
	}
	return model, false
}

// Describe pins a model to its commit, and adds its size, checksum and licence.
func (h Hub) Describe(ctx context.Context, model catalog.Model) (catalog.Model, error) {
	const longestListing = 32 << 20
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	owner, name, _ := strings.Cut(model.Repo, "/")
	response, err := h.access().get(ctx, h.address("api", "models", owner, name, "revision", model.Revision)+"?blobs=true", 0)
	if err != nil {
		return model, fmt.Errorf("cannot look up %s: %w", model.Repo, err)
	}
	defer response.Body.Close()
	var repo struct {
		SHA      string
		Tags     []string
		Siblings []struct {
			Rfilename string
			LFS       struct {
				SHA256 string
				Size   uint64
			}
		}
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, longestListing)).Decode(&repo); err != nil {
		return model, fmt.Errorf("cannot look up %s: %w", model.Repo, err)
	}
	model.Revision, model.Licence = cmp.Or(repo.SHA, model.Revision), "not stated"
	for _, tag := range repo.Tags {
		if licence, ok := strings.CutPrefix(tag, "license:"); ok {
			model.Licence = licence
		}
	}
	for _, file := range repo.Siblings {
		if file.Rfilename == model.File && file.LFS.SHA256 != "" {
			model.Bytes, model.SHA256 = file.LFS.Size, file.LFS.SHA256
			return model, nil
		}
	}
	return model, fmt.Errorf("%s lists no file %s with a checksum", model.Repo, model.File)
}
