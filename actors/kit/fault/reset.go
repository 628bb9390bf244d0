package fault

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"bcode/actors/kit/lazy"
)

// longestWait is more than a monthly limit can last. A later time is a misreading, such as of milliseconds.
const longestWait = 35 * 24 * time.Hour

// span is one part of a delay such as 6m30s or "2 days 3 hours".
const span = `(\d+(?:\.\d+)?) ?(ms|milliseconds?|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d)`

var (
	spans       = lazy.Regexp(span)
	delayInText = lazy.Regexp(`(?:retry[ -]after|retry in|try again in):? (?:about )?((?:` + span + `,? ?)+)\b`)
	clockInText = lazy.Regexp(`try again at (?:(\w{3} \d+)(?:st|nd|rd|th)?, (\d{4}),? )?(\d+:\d\d [AP]M)`)
	dateInText  = lazy.Regexp(`regain access on (\d{4}-\d\d-\d\d at \d\d:\d\d) UTC`)
)

// resetTime finds when a rate limit ends, or returns zero.
func resetTime(text string, now time.Time) time.Time {
	if match := delayInText.Groups(strings.ToLower(text)); match != nil {
		return after(secondsIn(match[1]), now)
	}
	var at time.Time
	if match := dateInText.Groups(text); match != nil {
		at, _ = time.Parse("2006-01-02 at 15:04", match[1])
	} else if match := clockInText.Groups(text); match != nil {
		// A time without a date is today's. One that has just passed lost its seconds.
		day, year := cmp.Or(match[1], now.Format("Jan 2")), cmp.Or(match[2], now.Format("2006"))
		at, _ = time.ParseInLocation("Jan 2 2006 3:04 PM", day+" "+year+" "+match[3], now.Location())
	}
	return Believable(at, now)
}

func secondsIn(delay string) (seconds float64) {
	for _, part := range spans().FindAllStringSubmatch(delay, -1) {
		count, _ := strconv.ParseFloat(part[1], 64) // too many digits give infinity
		if unit := part[2]; unit == "ms" || strings.HasPrefix(unit, "milli") {
			seconds += count / 1000
		} else {
			seconds += count * map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': 24 * 3600}[unit[0]]
		}
	}
	return seconds
}

// RetryAfter reads the headers that the providers' SDKs read, in their order. It returns zero if none gives a time.
func RetryAfter(header http.Header, now time.Time) time.Time {
	if milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		return after(milliseconds/1000, now)
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		return after(seconds, now)
	}
	at, _ := http.ParseTime(header.Get("Retry-After"))
	return Believable(at, now)
}

func after(seconds float64, now time.Time) time.Time {
	if seconds >= 0 && seconds <= longestWait.Seconds() {
		return now.Add(time.Duration(seconds * float64(time.Second)))
	}
	return time.Time{}
}

// Believable returns zero for a reset that is too far from now to be meant.
func Believable(reset, now time.Time) time.Time {
	if reset.Before(now.Add(-longestWait)) || reset.After(now.Add(longestWait)) {
		return time.Time{}
	}
	return reset
}
