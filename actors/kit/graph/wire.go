package graph

import "encoding/binary"

// Writer appends numbers and strings in the index's format. It is not gob, because a
// query must read a few parts of thousands of records without copying or decoding the rest.
type Writer []byte

func (w *Writer) Int(n int)     { *w = binary.AppendUvarint(*w, uint64(n)) }
func (w *Writer) Text(s string) { w.Int(len(s)); *w = append(*w, s...) }

// Reader undoes Writer. Past the end it gives zero values.
type Reader string

func (r *Reader) Int() int {
	var n uint64
	for shift := 0; *r != ""; shift += 7 {
		b := (*r)[0]
		if *r, n = (*r)[1:], n|uint64(b&0x7f)<<shift; b < 0x80 {
			break
		}
	}
	return int(n)
}

// Count is Int for the length of what follows, which cannot be more than is left.
func (r *Reader) Count() int {
	n := r.Int()
	return max(0, min(n, len(*r)))
}

func (r *Reader) Text() string {
	n := r.Count()
	text := (*r)[:n]
	*r = (*r)[n:]
	return string(text)
}
