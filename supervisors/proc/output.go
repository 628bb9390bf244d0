package proc

import (
	"errors"
	"fmt"
	"io"
)

// frugalWriter copies with a buffer that grows only for a talkative child. The
// usual 32 KiB for each would be most of the daemon's memory.
type frugalWriter struct{ io.Writer }

func frugal(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return frugalWriter{w}
}

func (w frugalWriter) ReadFrom(r io.Reader) (total int64, err error) {
	const smallest, largest = 256, 64 << 10
	// This runs in a goroutine of os/exec, where a parser's panic would end the daemon.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: cannot handle the output: %v", cause)
		}
	}()
	for buffer := make([]byte, smallest); ; {
		n, err := r.Read(buffer)
		if total += int64(n); n > 0 {
			_, err = w.Write(buffer[:n])
		}
		if errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		if n == len(buffer) && n < largest {
			buffer = make([]byte, 4*n)
		}
	}
}
