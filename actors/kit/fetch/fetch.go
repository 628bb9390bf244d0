// Package fetch downloads large files: it resumes, and keeps only what matches its checksum.
package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v3/disk"
)

const (
	stallAfter = 2 * time.Minute
	// spareBytes stay free, so that a download does not stop the store.
	spareBytes = 256 << 20
)

// Download is one file. Bytes is 0 if its size is not known.
type Download struct {
	URL, SHA256, Path string
	Bytes             uint64
	Progress          func(have, total uint64)
	access
}

// partial is where a download is until it has been verified.
func partial(path string) string { return path + ".part" }

// Remove deletes a download, whole or in part. It need not be there.
func Remove(path string) error {
	for _, file := range []string{path, partial(path)} {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Run goes on from what an earlier run left.
func (d Download) Run(ctx context.Context) error {
	if err := d.run(ctx); err != nil {
		return fmt.Errorf("cannot download %s: %w", filepath.Base(d.Path), err)
	}
	return nil
}

func (d Download) run(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(d.Path), 0o700); err != nil {
		return err
	}
	lock := flock.New(partial(d.Path))
	if locked, err := lock.TryLock(); !locked {
		return cmp.Or(err, errors.New("another command is downloading it"))
	}
	defer lock.Close()
	part, err := os.OpenFile(partial(d.Path), os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer part.Close()
	if err := d.complete(ctx, part); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(part, 0, int64(size(part)))); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, d.SHA256) {
		return errors.Join(fmt.Errorf("its checksum is %s and should be %s, so nothing was installed", got, d.SHA256), os.Remove(part.Name()))
	}
	if err := part.Sync(); err != nil {
		return err
	}
	return os.Rename(part.Name(), d.Path)
}

func size(file *os.File) uint64 {
	end, _ := file.Seek(0, io.SeekEnd) // a regular file always seeks
	return uint64(end)
}

// complete asks again for as long as each try gets further.
func (d Download) complete(ctx context.Context, part *os.File) error {
	for {
		have := size(part)
		if d.Bytes > 0 && have >= d.Bytes {
			return nil
		}
		if space, err := disk.UsageWithContext(ctx, filepath.Dir(d.Path)); err == nil && d.Bytes > 0 && space.Free < d.Bytes-have+spareBytes {
			return fmt.Errorf("it needs %s more, and the disk of %s has %s free", humanize.IBytes(d.Bytes-have+spareBytes), filepath.Dir(d.Path), humanize.IBytes(space.Free))
		}
		err := d.extend(ctx, part, have)
		if err == nil || (size(part) == 0 && have == 0) {
			return err
		}
		if size(part) <= have || ctx.Err() != nil {
			return fmt.Errorf("%w; run the command again to resume", err)
		}
	}
}

func (d Download) extend(ctx context.Context, part *os.File, have uint64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallAfter, func() { cancel(fmt.Errorf("nothing came for %s", stallAfter)) })
	defer stall.Stop()
	response, err := d.get(ctx, d.URL, have)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusRequestedRangeNotSatisfiable:
		return nil // it is all here, or the checksum will tell
	case http.StatusOK:
		if err, have = part.Truncate(0), 0; err != nil {
			return err
		}
	}
	total := d.Bytes
	if total == 0 && response.ContentLength > 0 {
		total = have + uint64(response.ContentLength)
	}
	_, err = io.Copy(writerFunc(func(data []byte) (int, error) {
		stall.Reset(stallAfter)
		if have += uint64(len(data)); total > 0 && have > total {
			return 0, errors.Join(errors.New("the server sends more than the file's stated size"), part.Truncate(0))
		}
		d.Progress(have, total)
		return part.Write(data)
	}), response.Body)
	if err == nil && have < total {
		return io.ErrUnexpectedEOF
	}
	return err
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }
