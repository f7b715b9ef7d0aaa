package cloud

import (
	"fmt"
	"time"
)

// Error is a refusal by Azure. Every error of the admin calls is one.
type Error struct {
	Status        int
	Code, Message string

	target     string
	details    []*Error
	info       []any
	retryAfter time.Duration
}

func (e *Error) Error() string { return fmt.Sprintf("%d %s: %s", e.Status, e.Code, e.Message) }

func refuse(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) because(details ...*Error) *Error {
	e.details = details
	return e
}

func (e *Error) retryIn(d time.Duration) *Error {
	e.retryAfter = d
	return e
}

// orNil keeps a nil *Error from becoming a non-nil error.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}

func (e *Error) doc() obj {
	doc := obj{"code": e.Code, "message": e.Message}
	if e.target != "" {
		doc["target"] = e.target
	}
	if e.info != nil {
		doc["additionalInfo"] = e.info
	}
	var details []any
	for _, detail := range e.details {
		details = append(details, detail.doc())
	}
	if details != nil {
		doc["details"] = details
	}
	return doc
}

func notProvisioned(id, state string) *Error {
	return refuse(400, "ReferencedResourceNotProvisioned",
		"Cannot proceed with the operation because resource %s is not in Succeeded state. It is in %s state.", id, state)
}

func retryable(cause *Error) *Error {
	return refuse(429, "RetryableError", "A retryable error occurred.").because(cause)
}

func anotherOperation(id string) *Error {
	return refuse(409, "AnotherOperationInProgress", "Another operation on %s or a dependent resource is in progress.", id)
}

func lockedByOperation(id string) *Error {
	return refuse(429, "RetryableErrorDueToAnotherOperation", "Resource %s is locked by another operation.", id)
}

func superseded() *Error {
	return refuse(409, "Canceled", "Operation was canceled.").because(
		refuse(409, "CanceledAndSupersededDueToAnotherOperation", "The operation was canceled and superseded by a later one."))
}

func preempted() *Error {
	return refuse(409, "OperationPreempted", "The operation has been preempted by a more recent one.")
}

func accountBusy() *Error {
	return refuse(409, "StorageAccountOperationInProgress", "An operation that requires exclusive access is running on this storage account.")
}

func nicReserved(id string) *Error {
	return refuse(400, "NicReservedForAnotherVm", "Nic(s) in request is reserved for another Virtual Machine for 180 seconds. Retry after 180 seconds. Reserved: %s", id)
}

func hasNested(id string) *Error {
	return refuse(409, "CannotDeleteResource", "Cannot delete resource while nested resources exist. Some existing nested resource IDs include: '%s'.", id)
}

func parentNotFound(at path) *Error {
	return refuse(404, "ParentResourceNotFound", "Failed to perform the operation on '%s', because the parent resource '%s' could not be found.", at.name, at.parent)
}

func principalNotFound(id string) *Error {
	return refuse(400, "PrincipalNotFound", "Principal %s does not exist in the directory %s. A new principal takes time to replicate.", id, TenantID)
}

func computeThrottled() *Error {
	return refuse(429, "OperationNotAllowed", "The server rejected the request because too many requests have been received for this subscription.").
		because(refuse(429, "TooManyRequests", "The allowed request count was exceeded."))
}

func subscriptionThrottled() *Error {
	return refuse(429, "SubscriptionRequestsThrottled", "The number of requests for the subscription exceeded the limit. Please try again later.")
}
