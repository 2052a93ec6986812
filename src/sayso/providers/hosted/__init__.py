"""Anthropic, OpenAI, Google, Azure OpenAI and Bedrock, through the model layer of Pydantic AI."""

from sayso.providers.hosted.opening import open_hosted_model

__all__ = ["open_hosted_model"]
