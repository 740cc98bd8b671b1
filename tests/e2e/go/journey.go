// A tenant's whole life through Outpost's Go SDK. It takes and prints what sdk_journey.js does.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	outpost "github.com/hookdeck/outpost/sdks/outpost-go"
	"github.com/hookdeck/outpost/sdks/outpost-go/models/apierrors"
	"github.com/hookdeck/outpost/sdks/outpost-go/models/components"
	"github.com/hookdeck/outpost/sdks/outpost-go/models/operations"
	"github.com/hookdeck/outpost/sdks/outpost-go/optionalnullable"
)

var (
	ctx  = context.Background()
	args struct{ ServerURL, APIKey, TenantID, URL string }
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](actual, expected T) {
	if !reflect.DeepEqual(actual, expected) {
		panic(fmt.Sprintf("got %v, expected %v", actual, expected))
	}
}

func expectNotFound(_ any, err error) {
	var notFound *apierrors.NotFoundError
	expect(errors.As(err, &notFound), true)
}

func connect(credential string) *outpost.Outpost {
	return outpost.New(outpost.WithServerURL(args.ServerURL), outpost.WithSecurity(credential))
}

func readCatalog(sdk *outpost.Outpost) {
	expect(must(sdk.Health.Check(ctx)).Object.Status, "healthy")
	expect(must(sdk.Topics.List(ctx)).Strings, []string{"user.created", "user.deleted"})
	expect(*must(sdk.Schemas.ListDestinationTypes(ctx)).DestinationTypeSchemas[0].Type, "webhook")
	webhook := must(sdk.Schemas.GetDestinationType(ctx, "webhook")).DestinationTypeSchema
	expect(webhook.ConfigFields[0].Key, "url")
}

func createTenant(tenants *outpost.Tenants) {
	expect(*must(tenants.Upsert(ctx, args.TenantID, nil)).Tenant.ID, args.TenantID)
	metadata := optionalnullable.From(&map[string]string{"plan": "pro"})
	must(tenants.Upsert(ctx, args.TenantID, &components.TenantUpsert{Metadata: metadata}))
	expect(must(tenants.Get(ctx, args.TenantID)).Tenant.Metadata, metadata)
	page := must(tenants.List(ctx, operations.ListTenantsRequest{})).TenantPaginatedResult
	expect(*page.Models[0].ID, args.TenantID)
	link := must(tenants.GetPortalURL(ctx, args.TenantID, operations.ThemeDark.ToPointer()))
	expect(strings.Contains(*link.PortalRedirect.RedirectURL, "theme=dark"), true)
}

func createDestination(destinations *outpost.Destinations) *components.DestinationWebhook {
	tenant, topics := args.TenantID, []string{"user.created"}
	body := components.CreateDestinationCreateWebhook(components.DestinationCreateWebhook{
		Topics: components.CreateTopicsTopicsEnum("*"),
		Config: components.WebhookConfig{URL: args.URL},
	})
	created := must(destinations.Create(ctx, tenant, body)).GetDestinationWebhook()
	id := created.ID
	expect(must(destinations.Disable(ctx, tenant, id)).GetDestinationWebhook().DisabledAt != nil, true)
	expect(must(destinations.Enable(ctx, tenant, id)).GetDestinationWebhook().DisabledAt, nil)

	changes := components.CreateDestinationUpdateWebhook(components.DestinationUpdateWebhook{
		Topics:      outpost.Pointer(components.CreateTopicsArrayOfStr(topics)),
		Credentials: &components.WebhookCredentialsUpdate{RotateSecret: outpost.Bool(true)},
	})
	must(destinations.Update(ctx, tenant, id, changes))
	destination := must(destinations.Get(ctx, tenant, id)).GetDestinationWebhook()
	expect(destination.Credentials.PreviousSecret, created.Credentials.Secret)
	listed := must(destinations.List(ctx, tenant, []components.DestinationType{"webhook"}, topics))
	expect(listed.Destinations[0].DestinationWebhook.ID, id)
	return destination
}

func waitForAttempts(sdk *outpost.Outpost, count int) []components.Attempt {
	query := operations.ListAttemptsRequest{
		Dir:     operations.ListAttemptsDirAsc.ToPointer(),
		Include: []string{"event.data", "response_data", "destination"},
	}
	for ; ; time.Sleep(20 * time.Millisecond) {
		attempts := must(sdk.Attempts.List(ctx, query)).AttemptPaginatedResult.Models
		if len(attempts) >= count {
			return attempts
		}
	}
}

func publishAndRetry(sdk *outpost.Outpost, destinationID string) []string {
	event := components.PublishRequest{
		TenantID:         &args.TenantID,
		Topic:            outpost.String("user.created"),
		EligibleForRetry: outpost.Bool(false),
		Data:             map[string]any{"name": "Zoë <&>"},
	}
	first := must(sdk.Publish(ctx, event)).PublishResponse
	expect(first.DestinationIds, []string{destinationID})
	again := event
	again.ID = &first.ID
	expect(must(sdk.Publish(ctx, again)).PublishResponse.Duplicate, true)

	failed := waitForAttempts(sdk, 1)[0]
	expect(*failed.Code, "500")
	expect(failed.Destination.DestinationWebhook.ID, destinationID)
	must(sdk.Retry(ctx, components.RetryRequest{EventID: first.ID, DestinationID: destinationID}))
	retried := waitForAttempts(sdk, 2)[1]
	expect(*retried.Status, "success")
	expect(*retried.Manual, true)

	second := must(sdk.Publish(ctx, event)).PublishResponse
	waitForAttempts(sdk, 3)
	return []string{first.ID, second.ID}
}

func readLog(sdk *outpost.Outpost, destinationID string, eventIDs []string) {
	query := operations.ListEventsRequest{Limit: outpost.Int64(1)}
	page := must(sdk.Events.List(ctx, query)).EventPaginatedResult
	query.Next, _ = page.Pagination.Next.Get()
	nextPage := must(sdk.Events.List(ctx, query)).EventPaginatedResult
	expect([]string{*nextPage.Models[0].ID, *page.Models[0].ID}, eventIDs)
	expect(must(sdk.Events.Get(ctx, eventIDs[0], nil)).Event.Data["name"], "Zoë <&>")

	failures := must(sdk.Destinations.ListAttempts(ctx, operations.ListTenantDestinationAttemptsRequest{
		TenantID:      args.TenantID,
		DestinationID: destinationID,
		Status:        operations.ListTenantDestinationAttemptsStatusFailed.ToPointer(),
	}))
	attemptID := *failures.AttemptPaginatedResult.Models[0].ID
	expect(*must(sdk.Attempts.Get(ctx, attemptID, nil, nil)).Attempt.EventID, eventIDs[0])
	failure := must(sdk.Destinations.GetAttempt(ctx, args.TenantID, destinationID, attemptID, nil))
	expect(*failure.Attempt.Code, "500")
}

func readMetrics(metrics *outpost.Metrics) {
	start, end := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	events := must(metrics.GetEventMetrics(ctx, operations.GetEventMetricsRequest{
		Time:     operations.GetEventMetricsTime{Start: start, End: end},
		Measures: operations.CreateGetEventMetricsMeasuresUnionGetEventMetricsMeasuresEnum1("count"),
	}))
	expect(events.MetricsResponse.Data[0].Metrics["count"], 2.0)
	attempts := must(metrics.GetAttemptMetrics(ctx, operations.GetAttemptMetricsRequest{
		Time:     operations.GetAttemptMetricsTime{Start: start, End: end},
		Measures: operations.CreateGetAttemptMetricsMeasuresUnionGetAttemptMetricsMeasuresEnum1("count"),
	}))
	expect(attempts.MetricsResponse.Data[0].Metrics["count"], 3.0)
}

func deleteEverything(sdk *outpost.Outpost, destinationID string) {
	must(sdk.Destinations.Delete(ctx, args.TenantID, destinationID))
	expectNotFound(sdk.Destinations.Get(ctx, args.TenantID, destinationID))
	must(sdk.Tenants.Delete(ctx, args.TenantID))
	expectNotFound(sdk.Tenants.Get(ctx, args.TenantID))
}

func main() {
	expect(json.Unmarshal([]byte(os.Args[1]), &args), nil)
	sdk := connect(args.APIKey)
	readCatalog(sdk)
	createTenant(sdk.Tenants)
	destination := createDestination(sdk.Destinations)
	eventIDs := publishAndRetry(sdk, destination.ID)

	asTenant := connect(*must(sdk.Tenants.GetToken(ctx, args.TenantID)).TenantToken.Token)
	readLog(asTenant, destination.ID, eventIDs)
	readMetrics(asTenant.Metrics)
	deleteEverything(sdk, destination.ID)

	secrets := []*string{destination.Credentials.Secret, destination.Credentials.PreviousSecret}
	fmt.Println(string(must(json.Marshal(map[string]any{"secrets": secrets, "eventIds": eventIDs}))))
}
