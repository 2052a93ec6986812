import { History as HistoryIcon, MousePointerClick, SearchX } from "lucide-react";
import { usePages } from "../../api/hooks";
import type { Approval } from "../../api/types.gen";
import { APPROVAL_STATUSES } from "../../approval/records";
import { ApprovalCard } from "../../elements/ApprovalCard";
import { StatusLabel } from "../../ui/Badge";
import { Button } from "../../ui/Button";
import { Time } from "../../ui/Facts";
import { FilterSelect } from "../../ui/FilterSelect";
import { useFilters } from "../../ui/hooks";
import { SplitView } from "../../ui/SplitView";
import { Empty, Pending } from "../../ui/States";
import { VirtualList } from "../../ui/VirtualList";
import { Entry } from "./Entry";

const OUTCOMES = {
  consumed: "Approved and run",
  approved: "Approved, not yet run",
  denied: "Denied",
  expired: "Expired",
  revoked: "Revoked",
};

export function History({ selected }: { selected?: string }) {
  const { values, set, clear, isFiltered, suffix } = useFilters("status");
  const pages = usePages<Approval>("/approvals", { query: values });
  const decided = pages.items?.filter((one) => one.status !== "pending");
  if (!decided) return <Pending of={pages} />;
  const isEmpty = !decided.length && !pages.hasMore;
  if (isEmpty && !isFiltered) return <Empty icon={HistoryIcon}>Nothing has been decided yet.</Empty>;
  const list = (
    <>
      <div className="flex shrink-0 border-b px-4 py-2">
        <FilterSelect
          label="Outcome"
          value={values.status}
          options={Object.entries(OUTCOMES)}
          onChange={(status) => set({ status })}
        />
      </div>
      {isEmpty ? (
        <Empty icon={SearchX} action={<Button onClick={clear}>Clear filters</Button>}>
          Nothing matches this filter.
        </Empty>
      ) : (
        <VirtualList
          label="Past decisions"
          items={decided}
          keyOf={(one) => one.id}
          rowHeight={59}
          onNearEnd={pages.loadMore}
        >
          {(one) => (
            <Entry
              record={one}
              href={`/approvals/${one.id}${suffix}`}
              isSelected={one.id === selected}
              state={<StatusLabel {...APPROVAL_STATUSES[one.status]} />}
              note={<Time at={one.createdAt} />}
            />
          )}
        </VirtualList>
      )}
    </>
  );
  return (
    <SplitView list={list} isChosen={!!selected} back={`/approvals${suffix}`}>
      {selected ? (
        <ApprovalCard key={selected} id={selected} />
      ) : (
        <Empty icon={MousePointerClick}>Choose a decision to see its record.</Empty>
      )}
    </SplitView>
  );
}
