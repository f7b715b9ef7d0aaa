package signin

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

const (
	renewAhead = 5 * time.Minute
	// Without a deadline MSAL gives up after 30 s, retries included, and the Azure CLI is ended after 10 s.
	// It is shorter than the try of the request that needs the token, so that the real reason gets through.
	tokenTimeout    = tryTimeout - 10*time.Second
	tokenTryTimeout = 30 * time.Second
)

// tokenCache lets all clients share one token a scope, and one fetch of it. Callers queue on a
// channel: on MSAL's mutex, held across its requests, they could not be cancelled.
type tokenCache struct {
	credential azcore.TokenCredential
	explain    func(error) error
	turn       chan struct{}

	mu      sync.Mutex
	byScope map[string]*fetched
}

// fetched is the outcome of the latest fetch. It is replaced, never changed.
type fetched struct {
	token azcore.AccessToken
	err   error
}

func newTokenCache(credential azcore.TokenCredential, explain func(error) error) *tokenCache {
	return &tokenCache{credential: credential, explain: explain, turn: make(chan struct{}, 1), byScope: map[string]*fetched{}}
}

func (c *tokenCache) GetToken(ctx context.Context, o policy.TokenRequestOptions) (azcore.AccessToken, error) {
	key := strings.Join(o.Scopes, " ")
	before := c.latest(key)
	if o.Claims == "" && before.validFor(renewAhead) {
		return before.token, nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return azcore.AccessToken{}, context.Cause(ctx)
	}
	if now := c.latest(key); now != before && o.Claims == "" {
		return now.token, now.err
	}
	timeout := tokenTimeout
	if before.validFor(tokenTryTimeout) {
		// The old token will do, so callers are not held up for long.
		timeout = tokenTryTimeout
	}
	token, err := c.fetch(ctx, o, timeout)
	if ctx.Err() != nil {
		return azcore.AccessToken{}, context.Cause(ctx)
	}
	if err != nil && o.Claims == "" && before.validFor(0) {
		token, err = before.token, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byScope[key] = &fetched{token, err}
	return token, err
}

func (c *tokenCache) latest(key string) *fetched {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byScope[key]
}

func (c *tokenCache) fetch(ctx context.Context, o policy.TokenRequestOptions, timeout time.Duration) (azcore.AccessToken, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	token, err := c.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: o.Scopes, Claims: o.Claims})
	if err != nil {
		return azcore.AccessToken{}, c.explain(err)
	}
	return token, nil
}

func (f *fetched) validFor(d time.Duration) bool {
	return f != nil && time.Until(f.token.ExpiresOn) > d
}
