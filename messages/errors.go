package messages

import (
	"errors"
	"fmt"
)

// ErrorKind tells a caller what it can do about an error.
type ErrorKind string

const (
	Refused ErrorKind = "refused"
	// BadUsage is a wrong command line.
	BadUsage ErrorKind = "usage"
	// Busy means that the same call may work a moment later.
	Busy       ErrorKind = "busy"
	DiskFull   ErrorKind = "disk-full"
	NotFound   ErrorKind = "not-found"
	NotRunning ErrorKind = "not-running"
	// NeedsUser means that nothing more will happen until the user acts.
	NeedsUser ErrorKind = "needs-user"
)

// Error is an error that keeps its kind across the socket.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(kind ErrorKind, format string, args ...any) error {
	return &Error{kind, fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of err: Refused if it states none, empty if it is nil.
func KindOf(err error) ErrorKind {
	if err == nil {
		return ""
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Kind
	}
	return Refused
}
