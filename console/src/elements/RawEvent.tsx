import { Braces } from "lucide-react";
import { Pre } from "../content/CodeBlock";
import { Disclosure } from "../ui/Disclosure";

/** For an event from a newer server, and for an element that failed to draw. */
export function RawEvent({ id, name, data }: { id: string; name: string; data: unknown }) {
  const summary = (
    <span className="mono flex items-center gap-2 text-muted">
      <Braces />
      {name}
    </span>
  );
  return (
    <div className="-mx-1.5">
      <Disclosure id={id} summary={summary}>
        <Pre wrap className="ml-3.5 max-h-80 border-l pl-4">
          {JSON.stringify(data, null, 2)}
        </Pre>
      </Disclosure>
    </div>
  );
}
