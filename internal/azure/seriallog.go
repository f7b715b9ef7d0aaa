package azure

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/upi-azure/upi/internal/resource"
)

// SerialLog is all that a VM has written to its console. It is empty if the VM has never been started.
func (c *Client) SerialLog(ctx context.Context, vm resource.ID) ([]byte, error) {
	urls, err := c.fetch(ctx, request{method: http.MethodPost, path: vm + "/retrieveBootDiagnosticsData", api: resource.VM.APIVersion})
	if err != nil || urls.Text("serialConsoleLogBlobUri") == "" {
		return nil, err
	}
	req, err := runtime.NewRequest(ctx, http.MethodGet, urls.Text("serialConsoleLogBlobUri"))
	if err != nil {
		return nil, err
	}
	resp, err := c.plain.Do(req)
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode == http.StatusNotFound:
		return nil, nil
	case resp.StatusCode != http.StatusOK:
		return nil, errorOf(resp)
	}
	return runtime.Payload(resp)
}

// Failure is why and when Azure last gave up on a VM, such as OSProvisioningTimedOut. The code is empty if it did not.
func (c *Client) Failure(ctx context.Context, vm resource.ID) (code string, at time.Time, err error) {
	view, err := c.read(ctx, vm+"/instanceView", resource.VM.APIVersion)
	for _, status := range view.List("statuses") {
		if code, failed := strings.CutPrefix(status.Text("code"), "ProvisioningState/failed/"); failed {
			if at, err = time.Parse(time.RFC3339, status.Text("time")); err != nil {
				at = time.Now()
			}
			return code, at, nil
		}
	}
	return "", at, err
}
