import {
  CircleAlert,
  CircleCheck,
  CircleMinus,
  FileText,
  LoaderCircle,
  RefreshCw,
  SearchX,
  Trash2,
  TriangleAlert,
} from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "wouter";
import { useCommand, usePages } from "../../api/hooks";
import { route } from "../../api/http";
import type { KnowledgeCollection, KnowledgeDocument } from "../../api/types.gen";
import { Revealed, revealed } from "../../content/Revealed";
import { type Status, StatusLabel } from "../../ui/Badge";
import { Button, IconButton } from "../../ui/Button";
import { Fact, Facts, Time } from "../../ui/Facts";
import { FilterSelect } from "../../ui/FilterSelect";
import { FormDialog } from "../../ui/FormDialog";
import { bytes, count } from "../../ui/format";
import { Empty, ErrorNote, Pending } from "../../ui/States";
import { statusOf } from "./CollectionList";
import { CollectionUploads, editorsOnly } from "./CollectionUploads";

const STATUSES: Record<KnowledgeDocument["status"], Status> = {
  indexed: { tone: "green", icon: CircleCheck, word: "Indexed" },
  partial: { tone: "amber", icon: TriangleAlert, word: "Partly read" },
  failed: { tone: "red", icon: CircleAlert, word: "Unreadable" },
  pending: { tone: "neutral", icon: LoaderCircle, word: "Waiting" },
  skipped: { tone: "neutral", icon: CircleMinus, word: "Skipped" },
};

export function CollectionDetail({ collection }: { collection: KnowledgeCollection }) {
  const { name, kind, description, passages, embedded, fault } = collection;
  const reindex = useCommand((api) => api("POST", route`/knowledge/${name}/reindex`));
  return (
    <div className="space-y-5">
      <div className="space-y-2">
        <div className="flex items-center gap-2">
          <h2 className="wrap-anywhere flex-1 font-mono font-semibold text-[1rem]">{name}</h2>
          <Button
            small
            icon={RefreshCw}
            busy={reindex.isPending}
            onClick={() => reindex.mutate()}
            {...editorsOnly(collection)}
          >
            Read again
          </Button>
        </div>
        {description && <p className="wrap-anywhere text-base">{description}</p>}
        <ErrorNote error={reindex.error ?? (fault ? new Error(fault) : null)} />
      </div>
      <Facts>
        <Fact name="Status">
          <span className="flex">
            <StatusLabel {...statusOf(collection)} />
          </span>
        </Fact>
        <Fact name="Holds">
          {kind === "folder" ? "A folder on the server" : "Uploads, for everybody in your tenant"}, in{" "}
          {count(passages, "passage")}
        </Fact>
        <Fact name="Search">
          {embedded === null
            ? "Keyword only. The key embeddings adds search by meaning."
            : `By keyword and by meaning${embedded < passages ? `, for ${embedded} of ${passages} passages so far` : ""}`}
        </Fact>
      </Facts>
      {kind === "uploads" && <CollectionUploads collection={collection} />}
      <Documents collection={collection} />
    </div>
  );
}

function Documents({ collection }: { collection: KnowledgeCollection }) {
  const [place, setPlace] = useSearchParams();
  const status = place.get("status") ?? "";
  const filter = (to: string) => setPlace({ collection: collection.name, ...(to && { status: to }) });
  const documents = usePages<KnowledgeDocument>(route`/knowledge/${collection.name}/documents`, {
    query: { status },
  });
  const counts: Record<string, number> = { ...collection.documents };
  const options = Object.entries(STATUSES).map(
    ([key, { word }]) => [key, `${word} (${counts[key]})`] as const,
  );
  return (
    <section className="space-y-2">
      <div className="flex items-center justify-between gap-2">
        <h3 className="font-semibold">Documents</h3>
        <FilterSelect label="Status" value={status} onChange={filter} options={options} />
      </div>
      {!documents.items ? (
        <Pending of={documents} />
      ) : documents.items.length ? (
        <ul aria-label="Documents" className="divide-y rounded-md border">
          {documents.items.map((one) => (
            <DocumentRow key={one.id} document={one} collection={collection} />
          ))}
        </ul>
      ) : status ? (
        <Empty icon={SearchX} action={<Button onClick={() => filter("")}>Clear the filter</Button>}>
          No document has that status.
        </Empty>
      ) : (
        <Empty icon={FileText}>
          There are no documents yet.{" "}
          {collection.kind === "folder" ? "Put one into the folder." : "Upload one."}
        </Empty>
      )}
      {documents.items && <ErrorNote error={documents.error} onRetry={documents.refetch} />}
      {documents.hasMore && <Button onClick={documents.loadMore}>Show more</Button>}
    </section>
  );
}

function DocumentRow({
  document,
  collection,
}: {
  document: KnowledgeDocument;
  collection: KnowledgeCollection;
}) {
  const { id, name, status, fault, size, passages, uploadedBy, updatedAt } = document;
  const [isAsking, setAsking] = useState(false);
  const remove = useCommand((api) => api("DELETE", route`/knowledge/${collection.name}/documents/${id}`));
  const facts = [
    size && bytes(size),
    passages && count(passages, "passage"),
    uploadedBy && `by ${uploadedBy}`,
  ];
  return (
    <li className="flex items-center gap-3 px-3 py-2">
      <div className="wrap-anywhere min-w-0 flex-1">
        <p className="mono">
          <Revealed text={name} />
        </p>
        <p className="text-muted text-xs">
          {facts.map((fact) => (fact ? `${fact} · ` : ""))}
          <Time at={updatedAt} />
        </p>
        {fault && <p className="text-xs">{fault}</p>}
      </div>
      <span className="flex text-xs">
        <StatusLabel {...STATUSES[status]} />
      </span>
      {collection.kind === "uploads" && (
        <IconButton
          label={`Delete ${revealed(name)}`}
          icon={Trash2}
          onClick={() => setAsking(true)}
          {...editorsOnly(collection)}
        />
      )}
      {isAsking && (
        <FormDialog
          title="Delete this document?"
          action="Delete"
          danger
          // It goes with its row, once the list has been read again.
          command={{ error: remove.error, isPending: remove.isPending || remove.isSuccess }}
          onSubmit={remove.mutate}
          onClose={() => setAsking(false)}
        >
          <p className="wrap-anywhere text-base">
            The agent will no longer find <Revealed text={name} />. Threads keep the passages that they have
            read.
          </p>
        </FormDialog>
      )}
    </li>
  );
}
