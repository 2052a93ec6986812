import { Link, useSearchParams } from "wouter";
import { useCaller } from "../../api/caller";
import { useWaiting } from "../../approval/records";
import { PageHeader } from "../../shell/PageHeader";
import { classes } from "../../ui/format";
import { Grants } from "./Grants";
import { History } from "./History";
import { Waiting } from "./Waiting";

export default function InboxPage({ params }: { params: { id?: string } }) {
  const tab = useSearchParams()[0].get("tab") ?? "";
  const { total } = useWaiting();
  const tabs = [
    ["", total ? `Waiting (${total})` : "Waiting"],
    ["history", "History"],
  ];
  if (useCaller().has("user", "approver", "auditor")) tabs.push(["grants", "Grants"]);
  return (
    <>
      <PageHeader title="Approvals" />
      <nav
        aria-label="Approvals"
        className={classes("flex shrink-0 gap-5 border-b px-4", params.id && "max-lg:hidden")}
      >
        {tabs.map(([key, name]) => (
          <Link
            key={key}
            href={key ? `/approvals?tab=${key}` : "/approvals"}
            aria-current={key === tab ? "page" : undefined}
            className={classes(
              "-mb-px flex h-10 items-center border-b-2 -outline-offset-2 max-md:h-11",
              key === tab ? "border-ink font-medium" : "border-transparent text-muted hover:text-ink",
            )}
          >
            {name}
          </Link>
        ))}
      </nav>
      {tab === "grants" ? (
        <Grants />
      ) : tab === "history" ? (
        <History selected={params.id} />
      ) : (
        <Waiting selected={params.id} />
      )}
    </>
  );
}
