package blobs

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"
)

// clockSkew is how far Microsoft advises backdating a signature.
const clockSkew = 15 * time.Minute

// ReadURL is a secret HTTPS URL that reads this one blob, and nothing else, for validFor (under 7 days).
// It has been tried: Azure signs a user delegation SAS even for a caller whose roles make it useless.
func (a *Account) ReadURL(ctx context.Context, container, name string, validFor time.Duration) (string, error) {
	now := time.Now().UTC()
	query, err := a.sign(ctx, sas.BlobSignatureValues{
		Version:       serviceVersion,
		Protocol:      sas.ProtocolHTTPS,
		StartTime:     now.Add(-clockSkew),
		ExpiryTime:    now.Add(validFor),
		Permissions:   (&sas.BlobPermissions{Read: true}).String(),
		ContainerName: container,
		BlobName:      name,
	})
	if err != nil {
		return "", a.Explain(container+"/"+name, err)
	}
	signed := a.URL(container, name) + "?" + query
	reader, err := blob.NewClientWithNoCredential(signed, &blob.ClientOptions{ClientOptions: clientOptions(a.session, patience{a})})
	if err == nil {
		_, err = reader.GetProperties(ctx, nil)
	}
	if err != nil {
		return "", a.Explain(container+"/"+name, err)
	}
	return signed, nil
}

// sign returns the query of a SAS.
func (a *Account) sign(ctx context.Context, v sas.BlobSignatureValues) (string, error) {
	if a.key != nil {
		query, err := v.SignWithSharedKey(a.key)
		return query.Encode(), err
	}
	start, expiry := v.StartTime.Format(sas.TimeFormat), v.ExpiryTime.Format(sas.TimeFormat)
	key, err := a.delegationKey(ctx, start, expiry)
	if err != nil {
		return "", err
	}
	secret, err := base64.StdEncoding.DecodeString(key.Value)
	if err != nil {
		return "", errBadKey
	}
	query := url.Values{
		"sp": {v.Permissions}, "st": {start}, "se": {expiry}, "spr": {string(v.Protocol)}, "sv": {v.Version}, "sr": {"b"},
		"skoid": {key.SignedOid}, "sktid": {key.SignedTid}, "skt": {key.SignedStart}, "ske": {key.SignedExpiry},
		"sks": {key.SignedService}, "skv": {key.SignedVersion},
	}
	// The SDK signs only in the newest version's format, and takes the account's name from the host even
	// where it is in the path. This is the format of serviceVersion, from "Create a user delegation SAS".
	lines := []string{v.Permissions, start, expiry, "/blob/" + a.name + "/" + v.ContainerName + "/" + v.BlobName}
	for field := range strings.FieldsSeq("skoid sktid skt ske sks skv saoid suoid scid sip spr sv sr snapshot ses rscc rscd rsce rscl rsct") {
		lines = append(lines, query.Get(field))
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(strings.Join(lines, "\n")))
	query.Set("sig", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return query.Encode(), nil
}

type delegationKey struct {
	SignedOid, SignedTid, SignedStart, SignedExpiry, SignedService, SignedVersion, Value string
}

var errBadKey = errors.New("the storage account sent a user delegation key that cannot be read")

// delegationKey reads the reply itself, since the SDK's credential keeps the key hidden.
func (a *Account) delegationKey(ctx context.Context, start, expiry string) (key delegationKey, err error) {
	var reply *http.Response
	if _, err := a.service.GetUserDelegationCredential(policy.WithCaptureResponse(ctx, &reply), service.KeyInfo{Start: &start, Expiry: &expiry}, nil); err != nil {
		return key, err
	}
	if runtime.UnmarshalAsXML(reply, &key) != nil {
		return key, errBadKey
	}
	return key, nil
}
