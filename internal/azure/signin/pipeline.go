package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/upi-azure/upi/internal/event"
)

const tryTimeout = 2 * time.Minute

// ClientOptions are the options of every client, for Resource Manager and blobs alike.
func (s *Session) ClientOptions() azcore.ClientOptions {
	return azcore.ClientOptions{
		Cloud:            s.Cloud.Configuration(),
		Transport:        &http.Client{Transport: s.Transport},
		Telemetry:        policy.TelemetryOptions{ApplicationID: "upi"},
		Retry:            oneTry(tryTimeout),
		PerCallPolicies:  []policy.Policy{retryPolicy{s}},
		PerRetryPolicies: []policy.Policy{wirePolicy{s.Events}},
	}
}

// AnonymousPipeline sends requests with the session's retries and log, and no token.
func (s *Session) AnonymousPipeline() runtime.Pipeline {
	return runtime.NewPipeline("signin", "v1", runtime.PipelineOptions{}, new(s.ClientOptions()))
}

// oneTry leaves the SDK's retry policy only the timeout: retryPolicy does the repeating.
func oneTry(timeout time.Duration) policy.RetryOptions {
	return policy.RetryOptions{MaxRetries: -1, TryTimeout: timeout}
}

// WithTryTimeout changes how long one try of each request may take, body included. Zero means no limit.
func WithTryTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return policy.WithRetryOptions(ctx, oneTry(timeout))
}

type taskKey struct{}

// WithTask shows the retries of requests made with the context as those of task.
func WithTask(ctx context.Context, task event.Task) context.Context {
	return context.WithValue(ctx, taskKey{}, task)
}

// Task is the task that the context carries, or else one without a subject.
func (s *Session) Task(ctx context.Context) event.Task {
	if task, ok := ctx.Value(taskKey{}).(event.Task); ok {
		return task
	}
	return s.Events.Task("", "")
}

// wireError is a failure between here and the server, as opposed to one in building or authorizing a request.
type wireError struct{ error }

func (e wireError) Unwrap() error { return e.error }

// wirePolicy sits next to the transport. It logs each try and keeps signed queries out of errors.
type wirePolicy struct{ events event.Sink }

func (p wirePolicy) Do(req *policy.Request) (*http.Response, error) {
	start := time.Now()
	resp, err := req.Next()
	line := req.Raw().Method + " " + loggable(req.Raw().URL)
	took := time.Since(start).Round(time.Millisecond)
	if err != nil {
		if u, ok := errors.AsType[*url.Error](err); ok {
			// A new error, since a wrapper may have quoted the old URL already.
			err = &url.Error{Op: u.Op, URL: WithoutQuery(u.URL), Err: u.Err}
		}
		p.events.Verbosef("%s: failed after %s: %v", line, took, err)
		return nil, wireError{err}
	}
	id := cmp.Or(resp.Header.Get("x-ms-correlation-request-id"), resp.Header.Get("x-ms-request-id"), "none")
	p.events.Verbosef("%s: %s in %s, correlation ID %s", line, status(resp), took, id)
	return resp, nil
}

// WithoutQuery is a URL without the parts that can hold a secret: its query, fragment and user.
func WithoutQuery(rawURL string) string {
	if i := strings.IndexAny(rawURL, "?#"); i >= 0 {
		rawURL = rawURL[:i]
	}
	u, err := url.Parse(rawURL)
	if err != nil {
		return "(not a valid URL)"
	}
	u.User = nil
	return u.String()
}

// loggable keeps only the parameters that tell one operation from another.
func loggable(u *url.URL) string {
	query, kept := u.Query(), url.Values{}
	for _, name := range []string{"api-version", "comp", "restype"} {
		if query.Has(name) {
			kept.Set(name, query.Get(name))
		}
	}
	return strings.TrimSuffix(WithoutQuery(u.String())+"?"+kept.Encode(), "?")
}

func status(resp *http.Response) string {
	return fmt.Sprintf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
}
