package client

import (
	"context"
	"errors"

	"bcode/messages"
)

var errIndexed = errors.New("the index is up to date")

// Index brings the graphs up to date, and calls progress while that takes long.
func Index(ctx context.Context, c *Client, wish messages.IndexWish, progress func(messages.IndexProgress)) (reports []messages.IndexReport, err error) {
	err = Follow(ctx, c, messages.IndexRepos, &wish, func(p messages.IndexProgress) error {
		if p.Error != nil {
			return p.Error
		} else if reports = p.Reports; reports != nil {
			return errIndexed
		}
		progress(p)
		return nil
	})
	if errors.Is(err, errIndexed) {
		err = nil
	}
	return reports, err
}
