import Anser from "anser";
import { classes } from "../ui/format";
import { Revealed } from "./Revealed";

const COLOURS: Record<string, string> = {
  red: "text-red",
  green: "text-green",
  yellow: "text-amber",
  blue: "text-accent",
  magenta: "text-violet",
  cyan: "text-teal",
  black: "text-muted",
};

/** Only colour and weight survive, in the theme's own tones, so no escape can make text unreadable. */
export default function Ansi({ text }: { text: string }) {
  return Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map((piece, index) => {
    const look = classes(
      COLOURS[piece.fg?.split("-").pop() ?? ""],
      piece.decorations.includes("bold") && "font-semibold",
    );
    return (
      <span key={index} className={look}>
        <Revealed text={piece.content} formatted />
      </span>
    );
  });
}
