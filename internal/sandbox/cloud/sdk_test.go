package cloud

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	azb "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	azlease "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"
)

// must unwraps a result that the test cannot go on without.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// code returns the error code of an SDK call, or "".
func code[T any](_ T, err error) string {
	if response, found := errors.AsType[*azcore.ResponseError](err); found {
		return response.ErrorCode
	} else if err != nil {
		return err.Error()
	}
	return ""
}

func (r rig) sdk() (azcore.TokenCredential, azcore.ClientOptions) {
	options := azcore.ClientOptions{Transport: r, Cloud: azcloud.Configuration{ActiveDirectoryAuthorityHost: origin,
		Services: map[azcloud.ServiceName]azcloud.ServiceConfiguration{azcloud.ResourceManager: {Endpoint: origin, Audience: origin + "/"}}}}
	return must(azidentity.NewClientSecretCredential(TenantID, ClientID, ClientSecret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})), options
}

// keyClient makes an account with the container "files", and signs in with its key.
func (r rig) keyClient() (*azblob.Client, *azblob.SharedKeyCredential) {
	r.seed(account, accountBody)
	r.seed(account+"/blobServices/default/containers/files", `{}`)
	key := must(azblob.NewSharedKeyCredential("account", r.call("POST", account+"/listKeys", "").Docs("keys")[0].Str("value")))
	return must(azblob.NewClientWithSharedKeyCredential(origin+"/account/", key, &azblob.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: r}})), key
}

func readValues(name string) sas.BlobSignatureValues {
	return sas.BlobSignatureValues{ContainerName: "files", BlobName: name, Permissions: "r", Protocol: sas.ProtocolHTTPS, ExpiryTime: time.Now().UTC().Add(time.Hour)}
}

func TestSDKCreatesAnAccountAndReadsSKUs(t *testing.T) {
	play(t, Options{}, func(r rig) {
		credential, options := r.sdk()
		ctx, armOptions := r.t.Context(), &arm.ClientOptions{ClientOptions: options}
		accounts := must(armstorage.NewAccountsClient(SubscriptionID, credential, armOptions))
		body := armstorage.AccountCreateParameters{Location: new("East US"), Kind: new(armstorage.KindStorageV2), SKU: &armstorage.SKU{Name: new(armstorage.SKUNameStandardLRS)}}
		made := must(must(accounts.BeginCreate(ctx, "rg", "account", body, nil)).PollUntilDone(ctx, nil))
		equal(t, "endpoint", *made.Properties.PrimaryEndpoints.Blob, origin+"/account/")
		r.TakeName("taken")
		equal(t, "taken", code(accounts.BeginCreate(ctx, "rg", "taken", body, nil)), "StorageAccountAlreadyTaken")
		skus := must(armcompute.NewResourceSKUsClient(SubscriptionID, credential, armOptions))
		page := must(skus.NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: new("location eq 'usgovvirginia'")}).NextPage(ctx))
		equal(t, "SKUs", len(page.Value), len(sizes)+2)
		usage := must(must(armcompute.NewUsageClient(SubscriptionID, credential, armOptions)).NewListPager("eastus", nil).NextPage(ctx))
		equal(t, "limit", *usage.Value[0].Limit, ampleQuota)
	})
}

func TestKeysAndServiceSAS(t *testing.T) {
	play(t, Options{}, func(r rig) {
		client, key := r.keyClient()
		ctx, url := r.t.Context(), origin+"/account/files/a%20b"
		upload := func(metadata ...string) string {
			options := &azblob.UploadBufferOptions{Metadata: map[string]*string{}}
			for _, name := range metadata {
				options.Metadata[name] = new("x")
			}
			return code(client.UploadBuffer(ctx, "files", "a b", []byte("config"), options))
		}
		equal(t, "upload", upload("a_b", "a1"), "")
		equal(t, "metadata", upload("kubernetes.io_cluster"), "InvalidMetadata")
		listed := must(client.NewListBlobsFlatPager("files", &azblob.ListBlobsFlatOptions{Include: azblob.ListBlobsInclude{Metadata: true}}).NextPage(ctx))
		equal(t, "listed metadata", len(listed.Segment.BlobItems[0].Metadata), 2)
		query := must(readValues("a b").SignWithSharedKey(key))
		signed := url + "?" + query.Encode()
		equal(t, "read", string(r.FetchBlob(signed, subnet).Body), "config")
		equal(t, "anonymous", r.FetchBlob(url, subnet).Code, "PublicAccessNotPermitted")
		equal(t, "widened", r.FetchBlob(strings.Replace(signed, "sp=r", "sp=rw", 1), subnet).Code, "AuthenticationFailed")
		equal(t, "elsewhere", r.FetchBlob("https://example.com/account/files/a", subnet).Status, 0)
		r.expect("", "PATCH", account, `{"properties":{"allowSharedKeyAccess":false}}`)
		equal(t, "keys off", r.FetchBlob(signed, subnet).Code, "KeyBasedAuthenticationNotPermitted")
		equal(t, "keys off", upload(), "KeyBasedAuthenticationNotPermitted")
	})
}

func TestDataRoleAndDelegationSAS(t *testing.T) {
	play(t, Options{}, func(r rig) {
		r.keyClient()
		credential, options := r.sdk()
		ctx, client := r.t.Context(), must(azblob.NewClient(origin+"/account/", credential, &azblob.ClientOptions{ClientOptions: options}))
		equal(t, "error", r.PutBlob(BlobName{"account", "files", "a"}, []byte("config")), nil)
		now := time.Now().UTC()
		key := must(client.ServiceClient().GetUserDelegationCredential(ctx, service.KeyInfo{Start: new(now.Format(sas.TimeFormat)), Expiry: new(now.Add(10 * time.Minute).Format(sas.TimeFormat))}, nil))
		query := must(readValues("a").SignWithUserDelegation(key))
		signed := origin + "/account/files/a?" + query.Encode()
		r.expect("", "PUT", assignment(account, 1), assignmentBody(PrincipalID, StorageBlobDataContributor))
		equal(t, "Owner alone", code(client.UploadBuffer(ctx, "files", "b", nil, nil)), "AuthorizationPermissionMismatch")
		equal(t, "signed too early", r.FetchBlob(signed, subnet).Code, "AuthorizationPermissionMismatch")
		time.Sleep(time.Minute)
		equal(t, "read", string(r.FetchBlob(signed, subnet).Body), "config")
		data := bytes.Repeat([]byte("block"), 1<<19)
		must(client.UploadStream(ctx, "files", "b", bytes.NewReader(data), nil))
		equal(t, "blocks joined", bytes.Equal(must(io.ReadAll(must(client.DownloadStream(ctx, "files", "b", nil)).Body)), data), true)
		time.Sleep(10 * time.Minute)
		equal(t, "key expired", r.FetchBlob(signed, subnet).Code, "AuthenticationFailed")
	})
}

func TestFirewallAndPrivateEndpoint(t *testing.T) {
	play(t, Options{}, func(r rig) {
		client, key := r.keyClient()
		endpoint, blobZone := idOf(endpointType, "pe"), idOf(privateZoneType, "privatelink.blob.core.windows.net")
		must(client.UploadBuffer(r.t.Context(), "files", "a", nil, nil))
		query := must(readValues("a").SignWithSharedKey(key))
		signed := origin + "/account/files/a?" + query.Encode()
		r.expect("", "PATCH", account, `{"properties":{"publicNetworkAccess":"Disabled"}}`)
		equal(t, "caller", code(client.UploadBuffer(r.t.Context(), "files", "a", nil, nil)), "AuthorizationFailure")
		r.seed(blobZone, `{"location":"global"}`)
		r.expect("", "PUT", endpoint, `{"location":"eastus","properties":{"subnet":{"id":"`+subnet+`"},
			"privateLinkServiceConnections":[{"name":"blob","properties":{"privateLinkServiceId":"`+account+`","groupIds":["blob"]}}]}}`)
		r.expect("", "PUT", endpoint+"/privateDnsZoneGroups/default", `{"properties":{"privateDnsZoneConfigs":[{"name":"blob","properties":{"privateDnsZoneId":"`+blobZone+`"}}]}}`)
		equal(t, "without a link", r.FetchBlob(signed, subnet).Code, "AuthorizationFailure")
		r.seed(blobZone+"/virtualNetworkLinks/link", linkBody)
		fetched := r.FetchBlob(signed, subnet)
		equal(t, "through the endpoint", fetched.Status == 200 && fetched.Private, true)
		r.expect("NicInUse", "DELETE", endpointNIC(r.doc(endpoint)), "")
		r.expect("", "DELETE", endpoint, "")
		equal(t, "NICs and records left", len(r.List("", nicType))+len(r.List("", privateZoneType+"/A")), 0)
	})
}

func TestLease(t *testing.T) {
	play(t, Options{}, func(r rig) {
		client, _ := r.keyClient()
		ctx := r.t.Context()
		must(client.UploadBuffer(ctx, "files", "lock", nil, nil))
		lock := client.ServiceClient().NewContainerClient("files").NewBlobClient("lock")
		first, second := must(azlease.NewBlobClient(lock, nil)), must(azlease.NewBlobClient(lock, nil))
		must(first.AcquireLease(ctx, 30, nil))
		equal(t, "second holder", code(second.AcquireLease(ctx, 30, nil)), "LeaseAlreadyPresent")
		equal(t, "delete", code(lock.Delete(ctx, nil)), "LeaseIdMissing")
		time.Sleep(30 * time.Second)
		must(second.AcquireLease(ctx, 30, nil))
		equal(t, "lost", code(first.RenewLease(ctx, nil)), "LeaseIdMismatchWithLeaseOperation")
	})
}

func TestCopyingTheImage(t *testing.T) {
	for _, parallel := range []int{64, 1000} {
		play(t, Options{}, func(r rig) {
			client, _ := r.keyClient()
			ctx, source, size := r.t.Context(), r.VHDURL("rhcos.vhd"), r.publicVHD().size
			target := client.ServiceClient().NewContainerClient("files").NewPageBlobClient("rhcos.vhd")
			image := with(plainBody, obj{osDiskField: obj{"osType": "Linux", "osState": "Generalized", "blobUri": origin + "/account/files/rhcos.vhd"}})
			must(target.Create(ctx, size, nil))
			r.expect("InvalidVhd", "PUT", idOf(imageType, "image"), image)
			equal(t, "too large", code(target.UploadPagesFromURL(ctx, source, 0, 0, 2*largestWrite, nil)), "RequestBodyTooLarge")
			equal(t, "unaligned", code(target.UploadPages(ctx, streaming.NopCloser(bytes.NewReader(make([]byte, 512))), azb.HTTPRange{Offset: 1, Count: 512}, nil)), "InvalidPageRange")
			var copies errgroup.Group
			copies.SetLimit(parallel)
			start := time.Now()
			for offset := int64(0); offset < size; offset += largestWrite {
				copies.Go(func() error {
					_, err := target.UploadPagesFromURL(ctx, source, offset, offset, min(largestWrite, size-offset), nil)
					return err
				})
			}
			equal(t, "error", copies.Wait(), nil)
			equal(t, "simulated time", time.Since(start).Round(time.Second), rangeCopyTime)
			equal(t, "ranges", len(must(target.NewGetPageRangesPager(nil).NextPage(ctx)).PageRange), 1)
			r.expect("", "PUT", idOf(imageType, "image"), image)

			must(target.StartCopyFromURL(ctx, source, nil))
			equal(t, "write meanwhile", code(target.Create(ctx, size, nil)), "PendingCopyOperation")
			time.Sleep(blobCopyTime)
			equal(t, "copy", *must(target.GetProperties(ctx, nil)).CopyStatus, azb.CopyStatusTypeSuccess)
		})
	}
}

func TestSparseContentActsLikeBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := make([]byte, 64), content{size: 64}
		for range rapid.IntRange(1, 10).Draw(t, "writes") {
			data := rapid.SliceOfN(rapid.ByteMax(1), 1, 32).Draw(t, "data")
			offset := rapid.IntRange(0, 32).Draw(t, "offset")
			copy(want[offset:], data)
			got.overlay(int64(offset), sparse(data))
		}
		if !bytes.Equal(got.bytes(), want) || !bytes.Equal(got.filled().slice(5, 40).bytes(), want[5:40]) {
			t.Fatalf("got %v, want %v", got.bytes(), want)
		}
	})
}

func TestHalfCopiedImageDoesNotBoot(t *testing.T) {
	play(t, Options{}, func(r rig) {
		client, _ := r.keyClient()
		ctx, size := r.t.Context(), r.publicVHD().size
		target := client.ServiceClient().NewContainerClient("files").NewPageBlobClient("rhcos.vhd")
		must(target.Create(ctx, pageBytes, nil))
		must(target.Resize(ctx, size, nil))
		must(target.UploadPagesFromURL(ctx, r.VHDURL("rhcos.vhd"), size-footerSize, size-footerSize, footerSize, nil))
		r.expect("", "PUT", idOf(imageType, "image"), with(plainBody, obj{osDiskField: obj{"osType": "Linux", "osState": "Generalized", "blobUri": target.URL()}}))
		r.expect("OSProvisioningTimedOut", "PUT", idOf(vmType, "vm"), with(r.vmBody("vm"), obj{imageField: obj{"id": idOf(imageType, "image")}}))
	})
}
