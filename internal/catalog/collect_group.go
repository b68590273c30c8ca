package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/errs"
)

// CollectGroup is Collect for each table of a group, which also keeps what the group has served within the retention.
// It commits to none until it has a plan for all. After an error, the collections are those that it has attempted.
func CollectGroup(ctx context.Context, members []Member, terms CollectTerms) ([]Collection, error) {
	if len(members) == 1 {
		collection, err := Collect(ctx, members[0].Store, terms)
		return []Collection{collection}, members[0].about(err)
	}
	if terms.NoGroup {
		return nil, errs.Invalid("tables that have no group are collected one at a time")
	}
	surveys, err := readEach(ctx, members, func(ctx context.Context, member Member) (*survey, error) {
		known, err := listAndSurvey(ctx, member.Store)
		return known, member.about(err)
	})
	if err != nil {
		return nil, err
	}
	c := groupCollector{members: members, group: NewGroup(members), surveys: surveys, retain: terms.Retain}
	// The rehearsal does the long reads, so that little time passes between reading the other tables and each commit.
	plans, err := c.collectEach(ctx, true)
	switch {
	case err != nil:
		return nil, err
	case terms.DryRun:
		return plans, nil
	default:
		return c.collectEach(ctx, false)
	}
}

// groupCollector has a survey of each member.
type groupCollector struct {
	members []Member
	group   *Group
	surveys []*survey
	retain  time.Duration
}

func (c *groupCollector) collectEach(ctx context.Context, dryRun bool) (collections []Collection, _ error) {
	for i, member := range c.members {
		var groupErr error // which names its own table
		collection, err := collect(ctx, c.surveys[i], dryRun, func() (expiry, error) {
			if groupErr = c.readOthers(ctx, i); groupErr != nil {
				return expiry{}, groupErr
			}
			return c.expiryOf(i), nil
		})
		collections = append(collections, collection)
		if groupErr != nil {
			return collections, groupErr
		}
		if err != nil {
			return collections, member.about(err)
		}
	}
	return collections, nil
}

// readOthers moves the surveys of all the members but one to their current versions. It fails if they are no group.
func (c *groupCollector) readOthers(ctx context.Context, own int) error {
	agreement, err := c.group.Load(ctx)
	if err != nil {
		return err
	}
	for i, member := range c.members {
		if i == own {
			continue
		}
		_, err := retryIfExpired(ctx, member.Store, &Base{Version: agreement.Current[i]}, func(current Version) (struct{}, error) {
			return struct{}{}, c.surveys[i].moveTo(ctx, current)
		})
		if err != nil {
			return member.about(err)
		}
	}
	// Two paths or URLs may lead to one table. Its id does not tell, since a copy has the same.
	for i, known := range c.surveys {
		for j, other := range c.surveys {
			if current := known.history[0]; i != j && other.at(current.Version).Ref == current.Ref {
				return errs.Invalid("%s and %s are the same table, or one is a copy that has not changed since", c.members[i].Name, c.members[j].Name)
			}
		}
	}
	return nil
}

// expiryOf decides how far one member's collection may go.
func (c *groupCollector) expiryOf(own int) expiry {
	// A hold counts for all: its operator may yet roll the group back, or publish a run that is staged in every table.
	now := Now()
	cutoffs := make([]time.Time, len(c.surveys))
	for i, known := range c.surveys {
		if known.history[0].Held {
			return expiry{heldBy: c.members[i].Name}
		}
		cutoffs[i] = cutoff(known.history, now, c.retain)
	}
	earliest := slices.MinFunc(cutoffs, time.Time.Compare)
	periods := make([]period, len(c.surveys))
	for i, known := range c.surveys {
		periods[i] = known.periodFrom(watermark(known.history, earliest, now, c.retain))
	}
	return expiry{watermark: periods[own].watermark, keepFrom: periods[own].firstWith(mayHaveServed(periods))}
}
