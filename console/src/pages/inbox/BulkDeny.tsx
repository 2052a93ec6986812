import { useState } from "react";
import { useCommand } from "../../api/hooks";
import { route } from "../../api/http";
import type { Approval } from "../../api/types.gen";
import { ReasonField } from "../../approval/ReasonField";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/FormDialog";
import { count } from "../../ui/format";
import { toast } from "../../ui/toast";

/** There is no bulk approve: a yes is for one call that somebody has read. */
export function BulkDeny({ approvals, onDone }: { approvals: Approval[]; onDone: () => void }) {
  const [reason, setReason] = useState<string | null>(null);
  const deny = useCommand(async (api) => {
    const failures: Error[] = [];
    for (const { id, inputHash } of approvals) {
      await api("POST", route`/approvals/${id}/decision`, {
        body: { decision: "deny", inputHash, reason: reason?.trim() || null },
      }).catch((error: Error) => failures.push(error));
    }
    if (failures[0])
      throw new Error(`${count(failures.length, "call")} could not be denied. ${failures[0].message}`);
    toast(`Denied ${count(approvals.length, "call")}`);
    onDone();
  });
  return (
    <>
      <span className="flex-1">{approvals.length} selected</span>
      <Button look="quiet" onClick={onDone}>
        Clear
      </Button>
      <Button onClick={() => setReason("")}>Deny selected</Button>
      {reason !== null && (
        <FormDialog
          title={`Deny ${count(approvals.length, "call")}?`}
          action="Deny all"
          danger
          command={deny}
          onSubmit={deny.mutate}
          onClose={() => setReason(null)}
        >
          <ReasonField label="Reason (optional). Each agent reads it." value={reason} onChange={setReason} />
        </FormDialog>
      )}
    </>
  );
}
