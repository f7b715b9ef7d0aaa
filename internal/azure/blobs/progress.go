package blobs

import (
	"sync"

	"github.com/upi-azure/upi/internal/event"
)

// progress reports each hundredth of a copy, or each 64 MiB where the total is unknown.
type progress struct {
	task  event.Task
	total int64

	mu   sync.Mutex
	done int64
}

func (p *progress) add(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.step()
	p.done += n
	if p.step() != before {
		p.task.Copied(p.done, p.total)
	}
}

func (p *progress) step() int64 {
	if p.total == 0 {
		return p.done / (64 * mib)
	}
	return p.done * 100 / p.total
}

// Write counts the bytes that pass a tee.
func (p *progress) Write(data []byte) (int, error) {
	p.add(int64(len(data)))
	return len(data), nil
}
