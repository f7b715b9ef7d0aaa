package cloud

import (
	"io"
	"net/url"
	"slices"
	"strings"
)

func hasFirewall(account *entry) bool {
	return account.doc.is("properties.networkAcls.defaultAction", "Deny") || isClosed(account)
}

func isClosed(account *entry) bool {
	return account.doc.is("properties.publicNetworkAccess", "Disabled")
}

func hasStorageEndpoint(subnet Doc) bool {
	return slices.ContainsFunc(subnet.Docs("properties.serviceEndpoints"), func(endpoint Doc) bool {
		return oneOf(endpoint.Str("service"), "Microsoft.Storage", "Microsoft.Storage.Global")
	})
}

// admitsCaller judges a request that came over HTTP.
func (c *Cloud) admitsCaller(account *entry) bool {
	anywhere := !c.callerAddress.IsValid()
	byRule := slices.ContainsFunc(account.doc.Docs("properties.networkAcls.ipRules"), func(rule Doc) bool {
		return anywhere || ruleRange(rule).Contains(c.callerAddress)
	})
	return !hasFirewall(account) || byRule && !isClosed(account) || anywhere && len(c.users(account.id, endpointType)) > 0
}

// admitsSubnet judges a request from a VM, to which IP rules do not apply.
func (c *Cloud) admitsSubnet(account *entry, subnetID string) (admitted, private bool) {
	if c.resolvesToEndpoint(account, parsePath(subnetID).parent) {
		return true, true
	}
	_, subnet := c.find(subnetID)
	private = hasStorageEndpoint(subnet)
	byRule := slices.ContainsFunc(account.doc.Docs("properties.networkAcls.virtualNetworkRules"), func(rule Doc) bool { return rule.is("id", subnetID) })
	return !hasFirewall(account) || byRule && private && !isClosed(account), private
}

// resolvesToEndpoint reports whether a zone linked to the VNet gives the address of one of the account's endpoints.
func (c *Cloud) resolvesToEndpoint(account *entry, vnet string) bool {
	for _, l := range c.users(vnet, zoneLinkType) {
		zone := l.owner.up
		_, record := c.find(zone.id + "/A/" + account.name)
		if l.owner.state != succeeded || !strings.HasPrefix(fold(zone.name), blobZonePrefix) {
			continue
		}
		for _, endpoint := range c.users(account.id, endpointType) {
			doc := endpoint.owner.doc
			points := slices.ContainsFunc(record.Docs("properties.aRecords"), func(a Doc) bool { return a.is("ipv4Address", endpointAddress(doc)) })
			if points && endpoint.owner.state == succeeded && oneOf("blob", doc.Docs(connectionsField)[0].Strs("properties.groupIds")...) {
				return true
			}
		}
	}
	return false
}

// Fetched is the answer to a VM's request for a blob.
type Fetched struct {
	Status  int    // 0 if the URL is not one of this cloud's blob endpoints
	Code    string // the blob service's error code
	Body    []byte
	Private bool // it went through a private or service endpoint, and so needs no egress
}

// FetchBlob GETs a URL as a VM in the subnet would: SAS, firewall and private endpoints
// apply. Whether the VM has egress is the caller's to judge.
func (c *Cloud) FetchBlob(rawURL, subnetID string) Fetched {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ours := c.blobAt(rawURL); !ours {
		return Fetched{}
	}
	b := c.newRead(rawURL)
	var fetched Fetched
	if b.account != nil {
		b.admitted, fetched.Private = c.admitsSubnet(b.account, subnetID)
	}
	out, err := b.serve()
	if err != nil {
		fetched.Status, fetched.Code = err.Status, err.Code
		return fetched
	}
	if fetched.Status = out.status; out.stream != nil {
		fetched.Body, _ = io.ReadAll(out.stream) // reading memory cannot fail
	}
	return fetched
}

// newRead makes a GET, without credentials but those in it, of a URL that blobAt has accepted.
func (c *Cloud) newRead(rawURL string) *blobRequest {
	u, _ := url.Parse(rawURL)
	return c.newBlobRequest(&request{method: "GET", url: u, query: u.Query()})
}
