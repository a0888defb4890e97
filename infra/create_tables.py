"""Creates the tables that template.yaml declares, under their logical names, at AWS_ENDPOINT_URL."""

import os
from pathlib import Path

import boto3
from samcli.yamlhelper import yaml_parse


def main() -> None:
    dynamodb = boto3.client("dynamodb", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
    template = yaml_parse((Path(__file__).parent.parent / "template.yaml").read_text(encoding="utf-8"))
    for name, resource in template["Resources"].items():
        if resource["Type"] == "AWS::DynamoDB::Table":
            table = resource["Properties"]
            shape = {key: table[key] for key in ("AttributeDefinitions", "KeySchema", "BillingMode")}
            dynamodb.create_table(TableName=name, **shape)
            dynamodb.update_time_to_live(TableName=name, TimeToLiveSpecification=table["TimeToLiveSpecification"])


if __name__ == "__main__":
    main()
