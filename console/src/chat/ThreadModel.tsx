import { useAgent } from "../api/caller";
import { useThread, useThreadChange } from "../api/threads";
import { ModelPicker } from "../elements/ModelPicker";

/** The picker follows the server: a choice shows once the thread has it. */
export function ThreadModel({ threadId }: { threadId: string }) {
  const [models, thread, change] = [useAgent()?.models ?? [], useThread(threadId), useThreadChange(threadId)];
  const current = models.find((one) => one.name === thread?.model) ?? models[0];
  if (!(thread && current)) return null;
  return (
    <>
      <ModelPicker models={models} current={current.name} onChoose={(model) => change.mutate({ model })} />
      {change.error && (
        <span role="alert" className="truncate text-red">
          {change.error.message}
        </span>
      )}
    </>
  );
}
