// Package signin finds a credential, a cloud and a subscription, and gives every
// Azure client the same transport, retries and request log. A Session stays
// signed in for as long as a command runs, and no secret reaches its errors or events.
package signin

import (
	"context"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/upi-azure/upi/internal/event"
)

// Options say where and how to sign in.
type Options struct {
	// CloudName is the install config's cloudName. Empty means the public cloud.
	CloudName string
	// Auth pins one of Sources. Empty tries each in turn.
	Auth         string
	Subscription string
	Getenv       func(string) string
	// Transport replaces the network, proxy and CA bundle included.
	Transport    http.RoundTripper
	PollInterval time.Duration
	Events       event.Sink
}

// Session is a signed-in caller. It is safe for concurrent use.
type Session struct {
	Credential   azcore.TokenCredential
	Cloud        Cloud
	Subscription string
	Principal    Principal
	Transport    http.RoundTripper
	PollInterval time.Duration
	Events       event.Sink
}

// Open signs in and proves it by fetching a token for Resource Manager.
func Open(ctx context.Context, o Options) (*Session, error) {
	s := &Session{Transport: o.Transport, PollInterval: o.PollInterval, Events: o.Events}
	candidates, err := chain(o.Auth, o.Getenv)
	if err != nil {
		return nil, err
	}
	if s.Cloud, err = LookupCloud(o.CloudName); err != nil {
		return nil, err
	}
	if s.Transport == nil {
		if s.Transport, err = NewTransport(o.Getenv); err != nil {
			return nil, err
		}
	}
	if err := s.signIn(ctx, o, candidates); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) signIn(ctx context.Context, o Options, candidates []source) (err error) {
	if s.Subscription, err = findSubscription(o.Subscription, o.Getenv); err != nil {
		return err
	}
	endpoint := o.Getenv(armEndpointVariable)
	if endpoint != "" {
		if s.Cloud, err = s.discoverCloud(ctx, endpoint); err != nil {
			return err
		}
	}
	f := finder{session: s, getenv: o.Getenv, noDiscovery: endpoint != "", pinned: o.Auth != ""}
	if err := f.signIn(ctx, candidates); err != nil {
		return err
	}
	// Last, because someone who has set up nothing needs to hear of the sign-in first.
	if s.Subscription == "" {
		return errNoSubscription()
	}
	return nil
}

// Close drops idle connections.
func (s *Session) Close() {
	(&http.Client{Transport: s.Transport}).CloseIdleConnections()
}
