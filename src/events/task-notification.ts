/** How Claude Code tells the model that background work has finished. It arrives as a prompt, but the user did not write it. */
interface TaskNotification {
  taskId: string | undefined;
  callId: string | undefined;
  status: string | undefined;
  result: string | undefined;
}

export function parseTaskNotification(prompt: string): TaskNotification | undefined {
  if (!prompt.trimStart().startsWith('<task-notification>')) return undefined;
  const between = (tag: string, end: number = prompt.indexOf(`</${tag}>`)): string | undefined => {
    const start = prompt.indexOf(`<${tag}>`);
    return start === -1 || end < start ? undefined : prompt.slice(start + tag.length + 2, end);
  };
  return {
    taskId: between('task-id'),
    callId: between('tool-use-id'),
    status: between('status'),
    result: between('result', prompt.lastIndexOf('</result>')),
  };
}
