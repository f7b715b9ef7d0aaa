//go:build bench && linux

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/upi-azure/upi/internal/sandbox"
)

func BenchmarkHelp(b *testing.B) {
	upi := program(b, "upi")
	var times []time.Duration
	for range 51 {
		start := time.Now()
		if err := exec.Command(upi, "--help").Run(); err != nil {
			b.Fatal(err)
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	median := times[len(times)/2]
	b.ReportMetric(0, "ns/op")
	if b.ReportMetric(median.Seconds()*1000, "median-ms"); median > 50*time.Millisecond {
		b.Error("over the target of 50 ms")
	}
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// The kernel's own figure for a child starts from its parent's, so this reads the child's high-water mark while it runs.
func peakMB(b *testing.B, workers int) (peak float64) {
	box, err := sandbox.Listen(sandbox.Options{Release: "4.18"})
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	must(err)
	defer func() { must(box.Close()) }()
	dir := b.TempDir()
	must(os.WriteFile(filepath.Join(dir, "install-config.yaml"), fmt.Appendf(nil, "%scompute: [{name: worker, replicas: %d}]\n", public, workers), 0o600))
	must(box.LinkInstaller())
	must(box.Seed(dir))
	cmd := exec.Command(program(b, "upi"), "install", "--dir", dir)
	cmd.Env = append(box.Environ(os.Environ()), "UPI_POLL_INTERVAL=50ms")
	must(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			must(err)
			return peak
		case <-time.After(5 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if m := highWater.FindSubmatch(status); m != nil {
				kB, _ := strconv.ParseFloat(string(m[1]), 64)
				peak = kB / 1000
			}
		}
	}
}

func BenchmarkInstallMemory(b *testing.B) {
	few, ten, hundred := peakMB(b, 3), peakMB(b, 10), peakMB(b, 100)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few, "MB/3-workers")
	b.ReportMetric(ten, "MB/10-workers")
	b.ReportMetric(hundred, "MB/100-workers")
	if max(few, ten, hundred) > 100 || hundred > 10*ten {
		b.Error("over the target of 100 MB, or growing faster than the count")
	}
}
