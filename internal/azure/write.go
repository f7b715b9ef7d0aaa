package azure

import (
	"context"
	"net/http"

	"github.com/upi-azure/upi/internal/resource"
)

// Create starts making a resource. Where Azure allows, it fails rather than overwrite one.
func (c *Client) Create(ctx context.Context, id resource.ID, body resource.Doc) (*Operation, error) {
	r := request{method: http.MethodPut, path: id, api: id.Type().APIVersion, body: body}
	if id.Type().Conditional {
		r.header = map[string]string{"If-None-Match": "*"}
	}
	return c.begin(ctx, r, resource.Doc.Ready)
}

// Update starts setting the fields of want on a resource last read as have. All else on it stays.
func (c *Client) Update(ctx context.Context, want, have resource.Doc) (*Operation, error) {
	id := have.ID()
	t := id.Type()
	r := request{method: http.MethodPut, path: id, api: t.APIVersion, body: resource.Merge(t, want, have), header: ifMatch(have)}
	if t.Update == resource.UpdatePatch {
		r.method, r.body = http.MethodPatch, resource.Doc{"properties": want["properties"]}
	}
	return c.begin(ctx, r, nil)
}

// Delete starts deleting a resource. One that is gone already is no error.
func (c *Client) Delete(ctx context.Context, id resource.ID) (*Operation, error) {
	op, err := c.begin(ctx, request{method: http.MethodDelete, path: id, api: id.Type().APIVersion}, func(doc resource.Doc) bool { return doc == nil })
	if isMissing(err) {
		return &Operation{client: c, id: id, deletes: true}, nil
	}
	return op, err
}

// Tag adds tags to a resource and keeps its others. It is the only write that an existing VM gets.
func (c *Client) Tag(ctx context.Context, id resource.ID, tags map[string]string) error {
	op, err := c.begin(ctx, request{
		method: http.MethodPatch, path: id + "/providers/Microsoft.Resources/tags/default", api: resource.Group.APIVersion,
		body: resource.Doc{"operation": "Merge", "properties": resource.Doc{"tags": tags}},
	}, nil)
	if err != nil {
		return err
	}
	return op.finish(ctx)
}

// DetachNATGateway takes the NAT gateway off a subnet last read as have.
func (c *Client) DetachNATGateway(ctx context.Context, have resource.Doc) (*Operation, error) {
	body := resource.Merge(resource.Subnet, resource.Doc{}, have)
	delete(body.Object("properties"), "natGateway")
	return c.begin(ctx, request{method: http.MethodPut, path: have.ID(), api: resource.Subnet.APIVersion, body: body, header: ifMatch(have)}, nil)
}

func ifMatch(have resource.Doc) map[string]string {
	if etag := have.Text("etag"); etag != "" && have.ID().Type().Conditional {
		return map[string]string{"If-Match": etag}
	}
	return nil
}
