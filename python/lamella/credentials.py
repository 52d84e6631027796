"""Prints the keys that botocore finds, as `aws configure export-credentials --format env-no-export` does.

The engine runs this file as a program when keys must come from a role, and again before they expire.
"""

import datetime
import sys


def main() -> None:
    try:
        import botocore.exceptions
        import botocore.session
    except ImportError:
        sys.exit("roles need botocore: pip install 'lamella[aws]'")
    try:
        credentials = botocore.session.Session().get_credentials()
        if credentials is None:
            sys.exit("botocore found no credentials")
        keys = credentials.get_frozen_credentials()
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError, OSError) as error:
        sys.exit(" ".join(str(error).split()))
    print(f"AWS_ACCESS_KEY_ID={keys.access_key}")
    print(f"AWS_SECRET_ACCESS_KEY={keys.secret_key}")
    print(f"AWS_SESSION_TOKEN={keys.token or ''}")
    # botocore has no public name for it.
    if expiry := getattr(credentials, "_expiry_time", None):
        print(f"AWS_CREDENTIAL_EXPIRATION={expiry.astimezone(datetime.UTC).isoformat()}")


if __name__ == "__main__":
    main()
