package teardown

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/upi-azure/upi/internal/azure"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/resource"
)

// scan gathers documents from concurrent reads.
type scan struct {
	az *azure.Client
	*errgroup.Group
	ctx context.Context

	mu       sync.Mutex
	docs     map[string]resource.Doc
	warnings problem.List
	// seesAll says that the list of the group's members is whole. Azure leaves out what the caller may not read, and would delete that too.
	seesAll bool
}

func newScan(ctx context.Context, az *azure.Client) *scan {
	return &scan{az: az, Group: &errgroup.Group{}, ctx: ctx, docs: map[string]resource.Doc{}}
}

// add reads in the background, and hands each document to then.
func (s *scan) add(about resource.ID, read func() ([]resource.Doc, error), then func(resource.Doc)) {
	s.Go(func() error {
		docs, err := read()
		s.mu.Lock()
		for _, doc := range docs {
			s.docs[doc.ID().Key()] = doc
		}
		s.mu.Unlock()
		if then != nil {
			for _, doc := range docs {
				then(doc)
			}
		}
		return azure.Explain("look into", about, err)
	})
}

func (s *scan) list(scope resource.ID, t *resource.Type, then func(resource.Doc)) {
	s.add(scope, func() ([]resource.Doc, error) { return s.az.List(s.ctx, scope, t) }, then)
}

func (s *scan) get(id resource.ID) {
	s.add(id, func() ([]resource.Doc, error) {
		doc, err := s.az.Get(s.ctx, id)
		if doc == nil {
			return nil, err
		}
		return []resource.Doc{doc}, err
	}, nil)
}

// listIfAllowed is for what a caller with narrow rights could not have made, or need not see.
func (s *scan) listIfAllowed(scope resource.ID, t *resource.Type, consequence string) {
	s.add(scope, func() ([]resource.Doc, error) {
		docs, err := s.az.List(s.ctx, scope, t)
		if !azure.IsForbidden(err) {
			return docs, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.warnings = append(s.warnings, problem.Warning(problem.At(string(scope)), "the caller may not list its "+t.Label+"s, so "+consequence, "grant "+t.Action("read")+" there"))
		return nil, nil
	}, nil)
}
