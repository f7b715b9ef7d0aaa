package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var sequence = regexp.MustCompile(`\x1b\[(\??\d*)([A-Za-z])|[^\x1b]+`)

// screen plays what the live view wrote on a terminal of a size, and returns all its lines, those scrolled off included.
func (s *session) screen(t *testing.T, columns, rows int) string {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	lines, row, cursor := []string{""}, 0, true
	for _, m := range sequence.FindAllStringSubmatch(s.err.String(), -1) {
		switch n, _ := strconv.Atoi(m[1]); m[2] {
		case "A":
			if row -= n; n >= rows || row < 0 {
				t.Fatalf("moved %d rows up, off the screen", n)
			}
		case "J":
			lines = append(lines[:row], "")
		case "K":
			lines[row] = ""
		case "l", "h":
			cursor = m[2] == "h"
		case "":
			for _, r := range strings.ReplaceAll(m[0], "\r", "") {
				if r != '\n' {
					lines[row] += string(r)
				} else if row++; row == len(lines) {
					lines = append(lines, "")
				}
				if cells(lines[row]) >= columns {
					t.Fatalf("%q is too wide", lines[row])
				}
			}
		}
	}
	if !cursor {
		t.Error("the cursor is left hidden")
	}
	return strings.Join(lines, "\n")
}

func openLive(t *testing.T, columns, rows int) *session {
	s := open(t, Options{}, nil)
	s.view = &live{w: &s.err, palette: Palette{on: true}, size: func() (int, int) { return columns, rows }}
	return s
}

func TestLiveView(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openLive(t, 70, 24)
		vnet, vhd, role := s.events.Task("vnet", ""), s.events.Task("image", ""), s.events.Task("role", "")
		vnet.Start("creating")
		vhd.Start("")
		role.Start("")
		time.Sleep(2050 * time.Millisecond)
		vnet.Done("created")
		vhd.Copied(4<<30, 16<<30)
		role.Retry("the principal is not known yet\x1b[2J")
		time.Sleep(100 * time.Millisecond)
		equal(t, s.screen(t, 70, 24), `✓ vnet: created (2s)
⠋ image     2s  █████░░░░░░░░░░░░░░░ 25% of 16.0 GiB
↻ role      2s  the principal is not known yet\x1b[2J
`)
		s.Close()
		time.Sleep(time.Minute)
		equal(t, s.screen(t, 70, 24), "✓ vnet: created (2s)\n")
	})
}

func TestLiveViewFitsAnyWindowWithAHundredWorkers(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {200, 60}, {30, 5}, {8, 2}} {
		synctest.Test(t, func(t *testing.T) {
			s := openLive(t, size[0], size[1])
			for i := range 100 {
				s.events.Task(fmt.Sprint("vm 集群-x7k2p-worker-westeurope-", i), "").Start(strings.Repeat("创建 a long state ", 20))
			}
			time.Sleep(time.Second)
			screen := s.screen(t, size[0], size[1])
			rows := strings.Count(screen, "\n")
			if rows == 0 || size[0] > 20 && !strings.HasSuffix(screen, fmt.Sprintf("and %d more\n", 101-rows)) {
				t.Errorf("%v:\n%s", size, screen)
			}
		})
	}
}

func TestLiveViewMakesWayForAPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openLive(t, 80, 24)
		list := s.events.Task("list", "")
		list.Start("")
		time.Sleep(time.Second)
		list.Done("")
		s.Errf("Delete? ")
		time.Sleep(time.Minute)
		equal(t, s.screen(t, 80, 24), "✓ list (1s)\nDelete? ")
	})
}
