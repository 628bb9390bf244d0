package logs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"bcode/messages"
)

const readBlock = 64 << 10

// segment is an open log file and how much of it had been written.
type segment struct {
	*os.File
	end messages.LogPosition
}

// withSegments opens the older and the current file, as they are at one moment.
func (l *Log) withSegments(use func([]segment) error) error {
	var segments []segment
	var err error
	l.mu.Lock()
	for _, path := range []string{l.olderPath(), l.path} {
		file, openErr := os.Open(path)
		if openErr != nil {
			if !errors.Is(openErr, fs.ErrNotExist) {
				err = openErr
			}
			continue
		}
		defer file.Close()
		if info, statErr := file.Stat(); statErr == nil {
			inode := info.Sys().(*syscall.Stat_t).Ino
			segments = append(segments, segment{file, messages.LogPosition{File: inode, Offset: info.Size()}})
		}
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	return use(segments)
}

// Tail returns the last lines (0 is all) and where they end.
func (l *Log) Tail(lines int) (data []byte, end messages.LogPosition, err error) {
	err = l.withSegments(func(segments []segment) error {
		if len(segments) > 0 {
			end = segments[len(segments)-1].end
		}
		var blocks [][]byte
		breaks := 0
		for _, s := range slices.Backward(segments) {
			for to := s.end.Offset; to > 0 && (lines == 0 || breaks <= lines); to -= readBlock {
				block, err := s.read(max(0, to-readBlock), to)
				if err != nil {
					return err
				}
				blocks, breaks = append(blocks, block), breaks+bytes.Count(block, []byte("\n"))
			}
		}
		slices.Reverse(blocks)
		data = lastLines(bytes.Join(blocks, nil), lines)
		return nil
	})
	return data, end, err
}

func lastLines(data []byte, lines int) []byte {
	cut := len(bytes.TrimSuffix(data, []byte("\n")))
	for ; lines > 0 && cut >= 0; lines-- {
		if cut = bytes.LastIndexByte(data[:cut], '\n'); lines == 1 {
			return data[cut+1:]
		}
	}
	return data
}

func (s segment) read(from, to int64) ([]byte, error) {
	block := make([]byte, to-from)
	n, err := s.ReadAt(block, from)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return block[:n], err
}

// Follow passes on what is written after from, until ctx ends or send fails. A
// reader slower than the rotation misses what was rotated away.
func (l *Log) Follow(ctx context.Context, from messages.LogPosition, send func([]byte, messages.LogPosition) error) error {
	for {
		written := l.written.Next()
		err := l.withSegments(func(segments []segment) error {
			first := max(0, slices.IndexFunc(segments, func(s segment) bool { return s.end.File == from.File }))
			for _, s := range segments[first:] {
				if s.end.File != from.File || from.Offset > s.end.Offset {
					from = messages.LogPosition{File: s.end.File}
				}
				for from.Offset < s.end.Offset {
					to := min(from.Offset+readBlock, s.end.Offset)
					block, err := s.read(from.Offset, to)
					if from.Offset = to; err == nil {
						err = send(block, from)
					}
					if err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		select {
		case <-written:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
