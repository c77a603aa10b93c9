module example.com/app

go 1.24

require (
	github.com/Flagsmith/flagsmith-go-client/v4 v4.0.0
	github.com/Unleash/unleash-client-go/v4 v4.0.0
	github.com/Unleash/unleash-go-sdk/v6 v6.0.0
	github.com/launchdarkly/go-sdk-common/v3 v3.0.0
	github.com/launchdarkly/go-server-sdk/v7 v7.0.0
	github.com/thomaspoignant/go-feature-flag v1.0.0
)

replace (
	github.com/Flagsmith/flagsmith-go-client/v4 => ../flagsmith
	github.com/Unleash/unleash-client-go/v4 => ../unleash4
	github.com/Unleash/unleash-go-sdk/v6 => ../unleash6
	github.com/launchdarkly/go-sdk-common/v3 => ../ldcommon
	github.com/launchdarkly/go-server-sdk/v7 => ../launchdarkly
	github.com/thomaspoignant/go-feature-flag => ../goff
)
