package workdir

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/upi-azure/upi/internal/problem"
)

const holdVariable = "WORKDIR_TEST_HOLD"

// TestMain doubles as the process that holds a lock until it is killed.
func TestMain(m *testing.M) {
	root := os.Getenv(holdVariable)
	if root == "" {
		os.Exit(m.Run())
	}
	defer must(must(Open(root)).Lock("upi deploy"))()
	fmt.Println("locked")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func TestTheLockNamesItsHolderAndDiesWithIt(t *testing.T) {
	d := dirWith(t)
	holder := exec.CommandContext(t.Context(), must(os.Executable()))
	holder.Env = append(os.Environ(), holdVariable+"="+d.Root())
	must(holder.StdinPipe())
	out := must(holder.StdoutPipe())
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	must(bufio.NewReader(out).ReadString('\n'))

	_, err := d.Lock("upi prepare")
	if err == nil {
		t.Fatal("two runs hold the lock")
	}
	if class, _ := problem.From(err); class != problem.Refused || !strings.Contains(err.Error(), fmt.Sprintf("upi deploy (process %d ", holder.Process.Pid)) {
		t.Errorf("class %d: %v", class, err)
	}
	if err := holder.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = holder.Wait()
	must(d.Lock("upi prepare"))()
	if left := must(os.ReadDir(d.Root())); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAnInnerLockDoesNotEndTheOuter(t *testing.T) {
	d := dirWith(t)
	defer must(d.Lock("upi install"))()
	must(d.Lock("upi prepare"))()
	if _, err := must(Open(d.Root())).Lock("other"); err == nil || !strings.Contains(err.Error(), "upi install") {
		t.Errorf("got %v", err)
	}
}

func TestRemovingTheLockFileNeverLetsTwoIn(t *testing.T) {
	root := t.TempDir()
	var inside, entered atomic.Int32
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			d := must(Open(root))
			for range 300 {
				unlock, err := d.Lock("test")
				if err != nil {
					continue
				}
				entered.Add(1)
				if inside.Add(1) != 1 || !d.Has(lockFile) {
					t.Error("two hold the lock")
				}
				inside.Add(-1)
				unlock()
			}
		})
	}
	wg.Wait()
	if entered.Load() == 0 {
		t.Error("nobody got the lock")
	}
}
