"""The task tools: a list that belongs to the thread, or to one subagent."""

import itertools
from collections.abc import Callable
from typing import Annotated, Literal, Protocol, get_args

from msgspec import Meta, structs

from sayso.events import Task
from sayso.tools.base import CallContext, Site, Tool, ToolError, Traits
from sayso.tools.builtin.base import A, Arguments, BuiltIn, Nothing, Output, Result

Tasks = tuple[Task, ...]
_Id = Annotated[str, Meta(min_length=1, max_length=64)]
_Content = Annotated[str, Meta(min_length=1, max_length=1000, description="As a command: Run the tests")]
_ActiveForm = Annotated[str, Meta(min_length=1, max_length=1000, description="Under way: Running the tests")]
_Status = Literal["pending", "in_progress", "completed"]


class Board(Protocol):
    async def change(self, site: Site, change: Callable[[Tasks], Tasks]) -> Tasks:
        """As one step, so that calls made together see each other's work. `change` may raise `ToolError`."""


class TasksResult(Result, frozen=True, tag="tasks"):
    total: int
    pending: int
    in_progress: int
    completed: int
    all_completed: bool
    open_tasks: Tasks


class _TaskTool(BuiltIn[A]):
    gives = TasksResult
    traits = Traits(only_talks=True, changes_nothing=True, needs_thread=True, is_reentrant=True)

    def __init__(self, board: Board) -> None:
        self._board = board

    def changed(self, tasks: Tasks, arguments: A) -> Tasks:
        return tasks

    async def run(self, arguments: A, context: CallContext) -> Output:
        tasks = await self._board.change(context.site, lambda before: self.changed(before, arguments))
        statuses = [task.status for task in tasks]
        pending, in_progress, completed = map(statuses.count, get_args(_Status))
        still_open = tuple(task for task in tasks if task.status != "completed")
        return Output(
            TasksResult(
                len(tasks), pending, in_progress, completed, bool(tasks) and not still_open, still_open
            )
        )


class _NewTask(Arguments, frozen=True):
    content: _Content
    active_form: _ActiveForm
    status: _Status
    id: _Id | None = None


class _Listing(Arguments, frozen=True):
    tasks: Annotated[tuple[_NewTask, ...], Meta(max_length=50)]

    def __post_init__(self) -> None:
        ids = [task.id for task in self.tasks if task.id]
        if len(set(ids)) < len(ids):
            raise ValueError("tasks has the same id twice")
        if sum(task.status == "in_progress" for task in self.tasks) > 1:
            raise ValueError("only one of tasks may be in_progress")


class TaskWrite(_TaskTool[_Listing]):
    name = "task_write"
    description = (
        "Replace your task list. Use it for work of several steps. At most one task is in_progress. "
        "Leave out the id of a new task."
    )
    takes = _Listing

    def changed(self, tasks: Tasks, arguments: _Listing) -> Tasks:
        taken = {task.id for task in arguments.tasks if task.id}
        # The id of a task that has just gone would send a later update to the wrong one.
        used = taken | {task.id for task in tasks}
        fresh = (name for name in map(str, itertools.count(1)) if name not in used)

        def id_for(new: _NewTask) -> str:
            same = [task.id for task in tasks if task.content == new.content]
            taken.add(chosen := same[0] if len(same) == 1 and same[0] not in taken else next(fresh))
            return chosen

        return tuple(
            Task(new.id or id_for(new), new.content, new.active_form, new.status) for new in arguments.tasks
        )


class _Named(Arguments, frozen=True):
    id: _Id


class _Changes(_Named, frozen=True):
    content: _Content | None = None
    active_form: _ActiveForm | None = None
    status: _Status | None = None

    def __post_init__(self) -> None:
        if not (self.content or self.active_form or self.status):
            raise ValueError("give one or more of content, activeForm and status")


class TaskUpdate(_TaskTool[_Changes]):
    name = "task_update"
    description = "Change one task. Starting a task puts the one that was in progress back to pending."
    takes = _Changes

    def changed(self, tasks: Tasks, arguments: _Changes) -> Tasks:
        return _updated(tasks, arguments)


class TaskComplete(_TaskTool[_Named]):
    name = "task_complete"
    description = "Mark one task as completed, as soon as it is."
    takes = _Named

    def changed(self, tasks: Tasks, arguments: _Named) -> Tasks:
        return _updated(tasks, _Changes(arguments.id, status="completed"))


class TaskCheck(_TaskTool[Nothing]):
    name = "task_check"
    description = "Count your tasks, and list those that are still open."
    takes = Nothing


def _updated(tasks: Tasks, changes: _Changes) -> Tasks:
    if all(task.id != changes.id for task in tasks):
        known = f"The ids are {', '.join(task.id for task in tasks)}." if tasks else "The list is empty."
        raise ToolError("not_found", f"There is no task {changes.id}. {known}")
    given = {name: value for name, value in structs.asdict(changes).items() if value}

    def updated(task: Task) -> Task:
        if task.id == changes.id:
            return structs.replace(task, **given)
        gives_way = task.status == changes.status == "in_progress"
        return structs.replace(task, status="pending") if gives_way else task

    return tuple(map(updated, tasks))


def task_tools(board: Board) -> list[Tool]:
    return [TaskWrite(board), TaskUpdate(board), TaskComplete(board), TaskCheck(board)]
