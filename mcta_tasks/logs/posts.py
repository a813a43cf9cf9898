"""The posts file."""

import polars as pl

from mcta_tasks.logs.columns import all_names, find_roles, require, spellings
from mcta_tasks.logs.formats import ROW, Cells, Unreadable, Wanted
from mcta_tasks.logs.side_tables import opaque_ids, optional_text, read_tables
from mcta_tasks.logs.times import read_times
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import POSTS


def read_posts(url: str, settings: Logs) -> pl.DataFrame:
    """Posts that say nothing are dropped. Any other post needs a listener and a time."""
    known = spellings(POSTS.schema, settings.post_columns)

    def read(cells: Cells) -> pl.DataFrame:
        roles = find_roles(cells.frame.columns, known)
        needed = ["user_id", "timestamp", "emotion" if "emotion" in roles else "text", *settings.post_columns]
        require(needed, roles, cells, "logs.post_columns")
        posts = cells.frame.select(
            ROW,
            user_id=opaque_ids(cells.frame[roles["user_id"]]),
            timestamp=read_times(cells.frame[roles["timestamp"]], settings),
            emotion=optional_text(cells, roles, "emotion").str.to_lowercase(),
            text=optional_text(cells, roles, "text"),
        ).filter(pl.coalesce("emotion", "text").is_not_null())
        for column, problem in (
            ("user_id", "the listener's id is missing, or is an e-mail or IP address"),
            ("timestamp", "the time is missing or not understood. Check logs.time_format"),
        ):
            if len(broken := posts.filter(pl.col(column).is_null())):
                raise Unreadable(f"row {broken[ROW][0]:,}: {problem}.")
        return posts.drop(ROW)

    return read_tables(url, settings, Wanted(all_names(known)), read)
