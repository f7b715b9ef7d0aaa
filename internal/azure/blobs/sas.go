package blobs

import (
	"context"
	"time"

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
	signed := a.URL(container, name) + "?" + query.Encode()
	reader, err := blob.NewClientWithNoCredential(signed, &blob.ClientOptions{ClientOptions: clientOptions(a.session, patience{a})})
	if err == nil {
		_, err = reader.GetProperties(ctx, nil)
	}
	if err != nil {
		return "", a.Explain(container+"/"+name, err)
	}
	return signed, nil
}

func (a *Account) sign(ctx context.Context, values sas.BlobSignatureValues) (sas.QueryParameters, error) {
	if a.key != nil {
		values.Version = serviceVersion
		return values.SignWithSharedKey(a.key)
	}
	key, err := a.service.GetUserDelegationCredential(ctx, service.KeyInfo{
		Start:  new(values.StartTime.Format(sas.TimeFormat)),
		Expiry: new(values.ExpiryTime.Format(sas.TimeFormat)),
	}, nil)
	if err != nil {
		return sas.QueryParameters{}, err
	}
	return values.SignWithUserDelegation(key)
}
