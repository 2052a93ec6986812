import { ArrowLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { buttonLook } from "./Button";
import { classes } from "./format";

interface Props {
  list: ReactNode;
  /** Where there is room for only one side, it is the list until something is chosen. */
  isChosen: boolean;
  back: string;
  children: ReactNode;
}

export function SplitView({ list, isChosen, back, children }: Props) {
  return (
    <div className="flex min-h-0 flex-1">
      <div
        className={classes(
          "flex min-w-0 flex-col max-lg:flex-1 lg:w-[360px] lg:shrink-0 lg:border-r",
          isChosen && "max-lg:hidden",
        )}
      >
        {list}
      </div>
      <div className={classes("flex min-w-0 flex-1 flex-col overflow-y-auto", !isChosen && "max-lg:hidden")}>
        <div className="px-2 pt-1 lg:hidden">
          <Link href={back} className={buttonLook("quiet", true)}>
            <ArrowLeft />
            Back to the list
          </Link>
        </div>
        <div className="mx-auto flex w-full max-w-[780px] flex-1 flex-col px-3 pt-1 pb-4 lg:p-6">
          {children}
        </div>
      </div>
    </div>
  );
}
