package cloud

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sort"
)

// content is a sparse run of bytes. What no extent covers was never written.
type content struct {
	size    int64
	extents []extent // sorted and disjoint
}

// extent is a written range. Its data, which is never changed, may be short: the rest is zeros.
type extent struct {
	start, end int64
	data       []byte
}

func contentOf(data []byte) content {
	size := int64(len(data))
	return content{size, []extent{{0, size, data}}}
}

// sparse holds data without the blocks that are all zeros.
func sparse(data []byte) content {
	const block = 64 << 10
	var zeros [block]byte
	c := content{}
	for chunk := range slices.Chunk(data, block) {
		start := c.size
		c.size += int64(len(chunk))
		switch {
		case !bytes.Equal(chunk, zeros[:len(chunk)]):
			c.extents = append(c.extents, extent{start, c.size, bytes.Clone(chunk)})
		case start == 0:
			c.extents = append(c.extents, extent{start, c.size, nil})
		default:
			c.extents[len(c.extents)-1].end = c.size
		}
	}
	return c
}

func (e extent) clip(start, end int64) extent {
	start, end = max(start, e.start), min(end, e.end)
	length := int64(len(e.data))
	return extent{start, end, e.data[min(start-e.start, length):min(end-e.start, length)]}
}

// overlapping returns the bounds of the extents that reach into a range.
func (c content) overlapping(start, end int64) (first, last int) {
	first = sort.Search(len(c.extents), func(i int) bool { return c.extents[i].end > start })
	last = sort.Search(len(c.extents), func(i int) bool { return c.extents[i].start >= end })
	return first, max(first, last)
}

// slice returns a range as content of its own, which later writes leave alone.
func (c content) slice(start, end int64) content {
	part := content{size: end - start}
	first, last := c.overlapping(start, end)
	for _, e := range c.extents[first:last] {
		e = e.clip(start, end)
		part.extents = append(part.extents, extent{e.start - start, e.end - start, e.data})
	}
	return part
}

// overlay replaces the range at offset with part, holes and all.
func (c *content) overlay(offset int64, part content) {
	end := offset + part.size
	first, last := c.overlapping(offset, end)
	var replacement []extent
	if first < last && c.extents[first].start < offset {
		replacement = append(replacement, c.extents[first].clip(0, offset))
	}
	for _, e := range part.extents {
		replacement = append(replacement, extent{e.start + offset, e.end + offset, e.data})
	}
	if first < last && c.extents[last-1].end > end {
		replacement = append(replacement, c.extents[last-1].clip(end, c.size))
	}
	c.extents = slices.Replace(c.extents, first, last, replacement...)
}

// filled returns the same bytes with every hole counted as written.
func (c content) filled() content {
	whole := content{c.size, []extent{{0, c.size, nil}}}
	for _, e := range c.extents {
		whole.overlay(e.start, c.slice(e.start, e.end))
	}
	return whole
}

// ranges returns the written ranges, joined where they touch.
func (c content) ranges() [][2]int64 {
	var ranges [][2]int64
	for _, e := range c.extents {
		if n := len(ranges); n > 0 && ranges[n-1][1] == e.start {
			ranges[n-1][1] = e.end
		} else {
			ranges = append(ranges, [2]int64{e.start, e.end})
		}
	}
	return ranges
}

// ReadAt fills p, which must lie within the content.
func (c content) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	for _, e := range c.slice(offset, offset+int64(len(p))).extents {
		copy(p[e.start:], e.data)
	}
	return len(p), nil
}

func (c content) reader() io.Reader { return io.NewSectionReader(c, 0, c.size) }

func (c content) bytes() []byte {
	data := make([]byte, c.size)
	_, _ = c.ReadAt(data, 0) // never fails
	return data
}

const (
	footerSize = 512
	fixedDisk  = 2
)

// VHDFooter returns the 512 bytes that end a fixed VHD of the given virtual size.
func VHDFooter(size int64) []byte {
	footer, order := make([]byte, footerSize), binary.BigEndian
	copy(footer, "conectix")
	order.PutUint32(footer[8:], 2)           // features
	order.PutUint32(footer[12:], 0x00010000) // format version
	order.PutUint64(footer[16:], 1<<64-1)    // a fixed disk has no header to point to
	order.PutUint64(footer[40:], uint64(size))
	order.PutUint64(footer[48:], uint64(size))
	order.PutUint32(footer[60:], fixedDisk)
	order.PutUint32(footer[64:], footerChecksum(footer))
	return footer
}

func footerChecksum(footer []byte) uint32 {
	var sum uint32
	for _, b := range slices.Concat(footer[:64], footer[68:]) {
		sum += uint32(b)
	}
	return ^sum
}

// emptyVHD returns a fixed VHD whose every page counts as written.
func emptyVHD(size int64) content {
	return content{size + footerSize, []extent{{0, size, []byte("sandbox: no operating system")}, {size, size + footerSize, VHDFooter(size)}}}
}

// vhdFault says why Azure would not take a disk, or returns "".
func vhdFault(c content) string {
	size := c.size - footerSize
	if size <= 0 {
		return "it is empty"
	}
	switch footer, order := c.slice(size, c.size).bytes(), binary.BigEndian; {
	case !bytes.HasPrefix(footer, []byte("conectix")):
		return "the cookie value in its footer is not 'conectix'"
	case order.Uint32(footer[64:]) != footerChecksum(footer):
		return "the checksum in its footer is wrong"
	case order.Uint32(footer[60:]) != fixedDisk || order.Uint64(footer[48:]) != uint64(size):
		return "it is not a fixed disk of the size in its footer"
	case size%(1<<20) != 0:
		return "its virtual size is not a whole number of MiB"
	}
	return ""
}
