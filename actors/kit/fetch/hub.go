package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"bcode/store/catalog"
)

const huggingFace = "https://huggingface.co"

// Hub is Hugging Face, or with an Endpoint a mirror of it.
type Hub struct{ Endpoint, Token string }

func (h Hub) address(path string) string {
	return strings.TrimRight(cmp.Or(h.Endpoint, huggingFace), "/") + (&url.URL{Path: path}).EscapedPath()
}

// URL is that of a model's file.
func (h Hub) URL(model catalog.Model) string {
	return h.address("/" + model.Repo + "/resolve/" + model.Revision + "/" + model.File)
}

// ParseSource reads hf:OWNER/REPO/FILE, or the address of a file's page or download.
func ParseSource(source string) (model catalog.Model, ok bool) {
	if path, short := strings.CutPrefix(source, "hf:"); short {
		if parts := strings.SplitN(strings.TrimLeft(path, "/"), "/", 3); len(parts) == 3 {
			return catalog.Model{Repo: parts[0] + "/" + parts[1], Revision: "main", File: parts[2]}, true
		}
	} else if address, err := url.Parse(source); err == nil && strings.EqualFold("https://"+address.Host, huggingFace) {
		if parts := strings.SplitN(address.Path, "/", 6); len(parts) == 6 && (parts[3] == "blob" || parts[3] == "resolve") {
			return catalog.Model{Repo: parts[1] + "/" + parts[2], Revision: parts[4], File: parts[5]}, true
		}
	}
	return model, false
}

// Describe pins a model to its commit, and adds its size, checksum and licence.
func (h Hub) Describe(ctx context.Context, model catalog.Model) (catalog.Model, error) {
	const longestListing = 32 << 20
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	response, err := get(ctx, h.address("/api/models/"+model.Repo+"/revision/"+model.Revision)+"?blobs=true", h.Token, 0)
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
