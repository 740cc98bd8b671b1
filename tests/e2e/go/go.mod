module journey

go 1.25.10

require github.com/hookdeck/outpost/sdks/outpost-go v1.5.0
