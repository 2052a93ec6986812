import { useId } from "react";
import type { Approval, ApprovalContext, Remember } from "../api/types.gen";
import { revealed } from "../content/Revealed";
import { resourceOf } from "./records";

const LIFETIMES = { "1h": "for an hour", "24h": "for a day", never: "until revoked" };

interface Props {
  approval: Approval;
  scopes: ApprovalContext["grantScopes"];
  grant: Required<Remember>;
  onChange: (grant: Required<Remember>) => void;
}

export function GrantChoices({ approval, scopes, grant, onChange }: Props) {
  const named = resourceOf(approval);
  const target = approval.resource && (named ? `on ${revealed(named)}` : "with exactly these arguments");
  const places = { thread: "in this thread", user: `in all runs of ${approval.requestedBy}` };
  const what = target && !grant.anyResource ? target : "with any arguments";
  return (
    <div className="space-y-2">
      {target && (
        <Choice
          name="What"
          options={[
            ["one", target],
            ["any", "on any target"],
          ]}
          value={grant.anyResource ? "any" : "one"}
          onChange={(value) => onChange({ ...grant, anyResource: value === "any" })}
        />
      )}
      <Choice
        name="Where"
        options={scopes.map((one) => [one, places[one]])}
        value={grant.scope}
        onChange={(scope) => onChange({ ...grant, scope })}
      />
      <Choice
        name="How long"
        options={Object.entries(LIFETIMES)}
        value={grant.expiresIn}
        onChange={(expiresIn) => onChange({ ...grant, expiresIn })}
      />
      <p role="status" className="wrap-anywhere rounded-md bg-tint px-3 py-2">
        Approve this call, and let <span className="mono">{revealed(approval.tool)}</span> run unasked {what},{" "}
        {places[grant.scope]}, {LIFETIMES[grant.expiresIn as keyof typeof LIFETIMES]}.
      </p>
    </div>
  );
}

interface ChoiceProps<T> {
  name: string;
  options: [T, string][];
  value: T;
  onChange: (value: T) => void;
}

function Choice<T extends string>({ name, options, value, onChange }: ChoiceProps<T>) {
  const id = useId();
  return (
    <div role="radiogroup" aria-labelledby={id} className="grid gap-x-3 md:grid-cols-[104px_minmax(0,1fr)]">
      <span id={id} className="text-muted md:leading-7">
        {name}
      </span>
      <div className="flex flex-wrap gap-x-5">
        {options.map(([option, words]) => (
          <label key={option} className="wrap-anywhere flex min-h-7 items-center gap-2 max-md:min-h-11">
            <input type="radio" name={id} checked={option === value} onChange={() => onChange(option)} />
            {words}
          </label>
        ))}
      </div>
    </div>
  );
}
