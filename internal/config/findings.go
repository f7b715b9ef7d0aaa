package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/upi-azure/upi/internal/problem"
)

// findings gathers problems, and keeps one mistake from being reported as several.
type findings struct {
	problems problem.List
	broken   map[problem.Place]bool // fields with an error, without their lines
}

// fail reports an error, unless the field or one around it has one already.
func (f *findings) fail(at problem.Place, cause, remedy string) {
	if f.isBroken(at) {
		return
	}
	f.markBroken(at)
	f.problems = append(f.problems, problem.New(at, cause, remedy))
}

func (f *findings) warn(at problem.Place, cause, remedy string) {
	if warning := problem.Warning(at, cause, remedy); !f.isBroken(at) && !slices.Contains(f.problems, warning) {
		f.problems = append(f.problems, warning)
	}
}

// require reports a missing value, and is true if it is there.
func (f *findings) require(n *node, remedy string) bool {
	if !n.present() {
		f.fail(n.at, "is missing", remedy)
	}
	return n.present()
}

// given is true for a value that is there, and for one that was written but rejected.
func (f *findings) given(n *node) bool { return n.filled() || f.isBroken(n.at) }

func (f *findings) markBroken(at problem.Place) {
	if f.broken == nil {
		f.broken = map[problem.Place]bool{}
	}
	at.Line = 0
	f.broken[at] = true
}

func (f *findings) isBroken(at problem.Place) bool {
	at.Line = 0
	for at.Field != "" {
		if f.broken[at] {
			return true
		}
		at.Field = at.Field[:max(strings.LastIndexAny(at.Field, ".["), 0)]
	}
	return false
}

// sorted lists the problems in the order of the files.
func (f *findings) sorted() problem.List {
	slices.SortStableFunc(f.problems, func(a, b problem.Problem) int {
		return cmp.Or(cmp.Compare(a.Place.File, b.Place.File), cmp.Compare(a.Place.Line, b.Place.Line))
	})
	return f.problems
}

// A pull secret, a URL's password or signature, or a long run of base64, pasted into the wrong field.
var looksSecret = regexp.MustCompile(`(?i)auths?\\?"|:.*@|[?&]sig=|[a-z0-9+=]{40}`)

// show quotes a user's value for a message.
func show(value string) string {
	const longest = 80
	if looksSecret.MatchString(value) {
		return "the value"
	}
	if runes := []rune(value); len(runes) > longest {
		value = string(runes[:longest]) + "..."
	}
	return strconv.Quote(value)
}

// anyOf writes "a, b or c".
func anyOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
