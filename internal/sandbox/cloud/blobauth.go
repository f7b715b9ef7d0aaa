package cloud

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const longestDelegation = 7 * 24 * time.Hour

func permissionMismatch() *Error {
	return refuse(403, "AuthorizationPermissionMismatch", "This request is not authorized to perform this operation using this permission.")
}

func authenticationFailed(why string) *Error {
	return refuse(403, "AuthenticationFailed", "Server failed to authenticate the request. %s", why)
}

func keysNotPermitted() *Error {
	return refuse(403, "KeyBasedAuthenticationNotPermitted", "Key based authentication is not permitted on this storage account.")
}

func signature(key []byte, text string) string {
	return base64.StdEncoding.EncodeToString(mac(key, text))
}

func (b *blobRequest) authorize(op blobOperation) *Error {
	scheme, credentials, _ := strings.Cut(b.header.Get("Authorization"), " ")
	switch {
	case b.query.Has("sig"):
		return b.checkSAS(op)
	case scheme == "SharedKey" && op.action == delegateAction:
		return authenticationFailed("Only a bearer token can get a user delegation key.")
	case scheme == "SharedKey":
		return b.checkSharedKey(credentials)
	case scheme != "":
		who, err := b.c.authenticate(b.request, isStorageAudience)
		if err != nil {
			return refuse(401, "InvalidAuthenticationInfo", "Server failed to authenticate the request. %s", err.Message)
		}
		b.who = who
		return b.checkRole(who, op)
	case op.sas != "r" && op.sas != "l":
		return refuse(401, "NoAuthenticationInformation", "Server failed to authenticate the request.")
	case !allowsPublicAccess(b.account):
		return publicAccessNotPermitted()
	case b.container == nil || b.publicAccess() == "" || op.sas == "l" && b.publicAccess() != "container":
		return refuse(404, "ResourceNotFound", "The specified resource does not exist.")
	}
	return nil
}

func (b *blobRequest) checkRole(who principal, op blobOperation) *Error {
	if !b.c.may(who, op.action, containerID(b.account, b.name.Container)) {
		return permissionMismatch()
	}
	return nil
}

func (b *blobRequest) signedWithKey(text, given string) bool {
	return given == signature(b.c.accountKey(b.name.Account, 1), text) || given == signature(b.c.accountKey(b.name.Account, 2), text)
}

func (b *blobRequest) checkSharedKey(credentials string) *Error {
	account, given, _ := strings.Cut(credentials, ":")
	date, _ := http.ParseTime(cmp.Or(b.header.Get("X-Ms-Date"), b.header.Get("Date"))) // a missing one is too old
	switch {
	case !allowsSharedKey(b.account):
		return keysNotPermitted()
	case time.Since(date).Abs() > 15*time.Minute:
		return authenticationFailed("The request's date is missing or more than 15 minutes off.")
	case account != b.name.Account || !b.signedWithKey(b.sharedKeyText(), given):
		return authenticationFailed("The MAC signature found in the HTTP request is not the same as any computed signature.")
	}
	return nil
}

func (b *blobRequest) sharedKeyText() string {
	lines := []string{b.method}
	for _, name := range []string{"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
		"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range"} {
		lines = append(lines, b.header.Get(name))
	}
	if lines[3] = ""; len(b.body) > 0 {
		lines[3] = strconv.Itoa(len(b.body))
	}
	// The service sorts as .NET does: hyphens count last, and "_" precedes digits.
	collation := strings.NewReplacer("-", "", "_", "!")
	names := slices.DeleteFunc(sortedKeys(b.header), func(name string) bool { return !strings.HasPrefix(name, "X-Ms-") })
	slices.SortStableFunc(names, func(x, y string) int { return strings.Compare(collation.Replace(fold(x)), collation.Replace(fold(y))) })
	for _, name := range names {
		lines = append(lines, fold(name)+":"+strings.Join(b.header[name], ","))
	}
	lines = append(lines, "/"+b.name.Account+b.url.EscapedPath())
	for _, name := range sortedKeys(b.query) {
		lines = append(lines, fold(name)+":"+strings.Join(slices.Sorted(slices.Values(b.query[name])), ","))
	}
	return strings.Join(lines, "\n")
}

// sasText returns what a service or user delegation SAS signs, from version 2018-11-09 on.
func sasText(name BlobName, query url.Values) string {
	resource := "/blob/" + name.Account + "/" + name.Container
	if query.Get("sr") != "c" {
		resource += "/" + name.Name
	}
	lines := []string{query.Get("sp"), query.Get("st"), query.Get("se"), resource}
	add := func(applies bool, since string, fields ...string) {
		for _, field := range fields {
			if applies && query.Get("sv") >= since {
				lines = append(lines, query.Get(field))
			}
		}
	}
	delegated := query.Has("skoid")
	add(!delegated, "", "si")
	add(delegated, "", "skoid", "sktid", "skt", "ske", "sks", "skv")
	add(delegated, "2020-02-10", "saoid", "suoid", "scid")
	add(delegated, "2025-07-05", "skdutid", "sduoid")
	add(true, "", "sip", "spr", "sv", "sr", "snapshot")
	add(true, "2020-12-06", "ses")
	add(delegated, "2026-04-06", "srh", "srq")
	add(true, "", "rscc", "rscd", "rsce", "rscl", "rsct")
	return strings.Join(lines, "\n")
}

// current reports whether now lies between an optional start and an expiry.
func current(start, expiry string) bool {
	parse := func(text string) time.Time {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z", time.DateOnly} {
			if t, err := time.Parse(layout, text); err == nil {
				return t
			}
		}
		return time.Time{}
	}
	now := time.Now()
	return !now.Before(parse(start)) && now.Before(parse(expiry))
}

func (b *blobRequest) checkSAS(op blobOperation) *Error {
	q := b.query
	delegated := q.Has("skoid")
	switch {
	case !delegated && b.account != nil && !allowsSharedKey(b.account):
		return keysNotPermitted()
	case !delegated && !b.signedWithKey(sasText(b.name, q), q.Get("sig")), delegated && !b.signedWithDelegationKey():
		return authenticationFailed("Signature did not match.")
	case !current(q.Get("st"), q.Get("se")), delegated && !current(q.Get("skt"), q.Get("ske")):
		return authenticationFailed("Signature not valid in the specified time frame.")
	case !strings.ContainsAny(q.Get("sp"), op.sas):
		return permissionMismatch()
	case delegated && b.account != nil:
		return b.checkRole(principal(q.Get("skoid")), op)
	}
	return nil
}

// signedWithDelegationKey also takes the host's first label for the account's name, as it is in
// Azure and as azblob assumes of every URL. The key itself belongs to one account.
func (b *blobRequest) signedWithDelegationKey() bool {
	q, byHost := b.query, b.name
	byHost.Account, _, _ = strings.Cut(strings.TrimPrefix(b.c.BaseURL(), "https://"), ".")
	key := b.delegationKey(q.Get("skoid"), q.Get("skt"), q.Get("ske"))
	return q.Get("sig") == signature(key, sasText(b.name, q)) || q.Get("sig") == signature(key, sasText(byHost, q))
}

func (b *blobRequest) delegationKey(who, start, expiry string) []byte {
	return mac(b.c.secret, strings.Join([]string{"delegation", b.name.Account, who, start, expiry}, " "))
}

func (b *blobRequest) issueDelegationKey() (*reply, *Error) {
	var asked struct{ Start, Expiry time.Time }
	if xml.Unmarshal(b.body, &asked) != nil || !asked.Expiry.After(asked.Start) || !asked.Expiry.After(time.Now()) || time.Until(asked.Expiry) > longestDelegation {
		return nil, refuse(400, "InvalidXmlNodeValue", "The key's Start and Expiry must be times within 7 days from now.")
	}
	start, expiry := asked.Start.UTC().Format(time.RFC3339), asked.Expiry.UTC().Format(time.RFC3339)
	return xmlReply(200, struct {
		XMLName xml.Name `xml:"UserDelegationKey"`

		SignedOid, SignedTid, SignedStart, SignedExpiry, SignedService, SignedVersion, Value string
	}{xml.Name{}, string(b.who), TenantID, start, expiry, "b", cmp.Or(b.header.Get("X-Ms-Version"), serviceVersion),
		base64.StdEncoding.EncodeToString(b.delegationKey(string(b.who), start, expiry))}), nil
}
