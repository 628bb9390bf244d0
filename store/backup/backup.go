// Package backup is the file that `bcode backup` writes: a zip of the store and the settings, without keys.
package backup

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"bcode/messages"
	"bcode/store"
	"bcode/store/paths"
)

const (
	storeEntry     = "store.gob"
	largestSetting = 16 << 20
)

func settings(home paths.Paths) []string { return []string{home.Config, home.Choices()} }

// Write replaces no file but an earlier backup, and that only when the new one is whole.
func Write(ctx context.Context, s *store.Store, home paths.Paths, path string) (done messages.Backup, err error) {
	if _, err := os.Lstat(path); err == nil {
		earlier, err := Open(path)
		if err != nil {
			return done, fmt.Errorf("cannot write %s: it exists, and is no backup", path)
		}
		_ = earlier.Close()
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return done, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = file.Cleanup() }()
	archive := zip.NewWriter(file)
	entry, err := archive.Create(storeEntry)
	if done.File = path; err == nil {
		done.Keys, err = s.Dump(ctx, entry)
	}
	for _, setting := range settings(home) {
		content, readErr := os.ReadFile(setting)
		if err != nil || errors.Is(readErr, fs.ErrNotExist) {
			continue
		}
		if entry, err = archive.Create(filepath.Base(setting)); err == nil {
			_, err = entry.Write(content)
		}
		err = cmp.Or(readErr, err)
	}
	if err = cmp.Or(err, archive.Close()); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return done, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return done, nil
}

// File is an open backup.
type File struct{ *zip.ReadCloser }

func Open(path string) (File, error) {
	archive, err := zip.OpenReader(path)
	if err == nil {
		if _, err = fs.Stat(archive, storeEntry); err != nil {
			_ = archive.Close()
		}
	}
	if err != nil {
		return File{}, fmt.Errorf("cannot use %s as a backup: %w", path, err)
	}
	return File{archive}, nil
}

// Restore unpacks and checks the whole backup, and only then calls offline, which
// is to run swap while no daemon does. The store that was there is set aside, and
// settings are put only where there are none.
func (f File) Restore(home paths.Paths, offline func(swap func() error) error) (done messages.Backup, err error) {
	if err := home.Prepare(); err != nil {
		return done, err
	}
	staged, err := os.MkdirTemp(home.State, "db-restoring-")
	if err != nil {
		return done, err
	}
	defer os.RemoveAll(staged)
	dump, err := f.Open(storeEntry)
	if err == nil {
		done.Keys, err = store.Load(staged, dump)
	}
	missing := map[string][]byte{}
	for _, setting := range settings(home) {
		info, absent := fs.Stat(f, filepath.Base(setting))
		if _, notThere := os.Lstat(setting); err == nil && absent == nil && notThere != nil && info.Size() <= largestSetting {
			missing[setting], err = fs.ReadFile(f, filepath.Base(setting))
		}
	}
	if err != nil {
		return done, fmt.Errorf("cannot read the backup, so nothing has changed: %w", err)
	}
	err = offline(func() (err error) {
		if _, absent := os.Stat(home.Database()); absent == nil {
			done.SetAside = home.Database() + time.Now().Format("-before-20060102-150405.000")
			err = os.Rename(home.Database(), done.SetAside)
		}
		err = cmp.Or(err, os.Rename(staged, home.Database()))
		for setting, content := range missing {
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(setting), 0o700), renameio.WriteFile(setting, content, 0o600))
		}
		return err
	})
	return done, err
}
