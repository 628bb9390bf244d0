package legacy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"bcode/messages"
	"bcode/store/config"
)

// maxFile bounds the files that are read whole, which all but the inbox are.
const maxFile = 256 << 20

// read returns nothing for a file that is missing or empty.
func (im *importer) read(name string) []byte {
	file, err := os.Open(filepath.Join(im.dir, name))
	var content []byte
	if err == nil {
		defer file.Close()
		content, err = io.ReadAll(io.LimitReader(config.Decoded(file), maxFile))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		im.damaged(name, 1, err)
	}
	return bytes.TrimRight(content, " \t\r\n")
}

func lineAt(content []byte, offset int64) int {
	return 1 + bytes.Count(content[:min(offset, int64(len(content)))], []byte("\n"))
}

// readWhole reports whether into was filled without damage.
func (im *importer) readWhole(name string, into any) bool {
	content := im.read(name)
	if len(content) == 0 {
		return false
	}
	err := json.Unmarshal(content, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		im.damaged(name, lineAt(content, syntax.Offset), err)
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		im.damaged(name, lineAt(content, mistyped.Offset), err)
	} else if err != nil {
		im.damaged(name, 1, err)
	}
	return err == nil
}

// readList returns the sound records of an array, up to where its syntax breaks.
func readList[T interface{ check() error }](im *importer, name string) (records []T) {
	content := im.read(name)
	if len(content) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	if start, _ := decoder.Token(); start != json.Delim('[') {
		im.damaged(name, 1, errors.New("not a list"))
		return nil
	}
	for decoder.More() {
		var record T
		err := decoder.Decode(&record)
		if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
			im.damaged(name, lineAt(content, decoder.InputOffset()), errors.New("nothing from here on can be read: "+err.Error()))
			return records
		}
		if err == nil {
			err = record.check()
		}
		if err != nil {
			im.damaged(name, lineAt(content, decoder.InputOffset()), err)
			continue
		}
		records = append(records, record)
	}
	if _, err := decoder.Token(); err != nil {
		im.damaged(name, lineAt(content, decoder.InputOffset()), errors.New("the list is cut short"))
	}
	return records
}

// filesIn yields each file of a folder that has a suffix, with the agent that it is named for.
func (im *importer) filesIn(folder, suffix string) iter.Seq2[string, string] {
	return func(yield func(name, agent string) bool) {
		files, _ := os.ReadDir(filepath.Join(im.dir, folder)) // the folder is optional
		for _, file := range files {
			if agent, ok := strings.CutSuffix(file.Name(), suffix); ok && !yield(filepath.Join(folder, file.Name()), messages.Fold(agent)) {
				return
			}
		}
	}
}
